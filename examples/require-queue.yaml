# In a namespace with the label muster.dev/require-queue, work can run only as a queued Job:
#   kubectl apply -f examples/require-queue.yaml
#   kubectl label namespace team-a muster.dev/require-queue=
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: muster-require-queue
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - {key: muster.dev/require-queue, operator: Exists}
    resourceRules:
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  variables:
    - name: isJob
      expression: request.resource.resource == 'jobs'
    - name: isQueued
      expression: object != null && 'kueue.x-k8s.io/queue-name' in object.metadata.?labels.orValue({})
    - name: wasQueued
      expression: oldObject != null && 'kueue.x-k8s.io/queue-name' in oldObject.metadata.?labels.orValue({})
    - name: isNewJob
      expression: variables.isJob && request.operation == 'CREATE'
  validations:
    - expression: >-
        variables.isQueued || !(variables.isNewJob || (request.operation == 'UPDATE' && variables.wasQueued))
      message: a Job in this namespace needs the label kueue.x-k8s.io/queue-name
    # Add the controllers of any other pods that belong here, such as those of DaemonSets.
    - expression: >-
        variables.isJob || request.userInfo.username in
        ['system:serviceaccount:kube-system:job-controller', 'system:kube-controller-manager']
      message: pods in this namespace come only from Jobs
    # Pods that outlive their Job, or take days to stop, would run on quota that has been given back.
    - expression: >-
        request.operation != 'DELETE' || request.options.?propagationPolicy.orValue('Orphan') != 'Orphan'
      message: a Job in this namespace is deleted with its pods, by --cascade=background or foreground
    - expression: >-
        !variables.isNewJob || object.spec.template.spec.?terminationGracePeriodSeconds.orValue(30) <= 600
      message: terminationGracePeriodSeconds may be at most 600 in this namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: muster-require-queue
spec:
  policyName: muster-require-queue
  validationActions: [Deny]
