# It is read in code.
apiVersion: v1
kind: Pod
plural: pods
