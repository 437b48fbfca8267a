# Generated from the Helm chart by deploy/generate. The rights that muster run --aggregated-api needs besides.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-aggregated-api
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
rules:
  # They are created by server-side apply, which RBAC can limit to a name.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha2.scheduling.k8s.io, v1alpha3.scheduling.k8s.io, v1beta1.scheduling.k8s.io]
    verbs: [create, patch]
  # Storing what the API server has let a caller write.
  - apiGroups: [scheduling.muster.dev]
    resources: [compositepodgroups, podgroups, workloads]
    verbs: [create, delete, deletecollection, patch, update]
  - apiGroups: [scheduling.muster.dev]
    resources: [compositepodgroups/status, podgroups/status]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-aggregated-api
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: muster-aggregated-api
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: "muster-system"
---
# Reading the authority by which Muster knows the API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: muster-auth-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: "muster-system"
