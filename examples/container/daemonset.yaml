# Tails the logs of all pods on each node, and forwards them to a central scribed. Set the image and CENTRAL_HOST.
apiVersion: v1
kind: ConfigMap
metadata:
  name: scribed
data:
  scribe.conf: |
    host_name=${NODE_NAME}
    bind_address=127.0.0.1
    http_port=1464
    http_address=0.0.0.0
    log_format=json
    state_dir=/var/lib/scribed
    max_memory=256MB

    <input>
      type=tail
      paths=/var/log/pods/*/*/*.log
      format=cri
      category=kubernetes
    </input>

    <store>
      category=default
      type=buffer
      <primary>
        type=network
        remote_host=${CENTRAL_HOST}
        remote_port=${CENTRAL_PORT:-1463}
      </primary>
      <secondary>
        type=file
        file_path=/var/lib/scribed/spool
        max_total_size=2GB
      </secondary>
    </store>
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: scribed
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: scribed}
  template:
    metadata:
      labels: {app.kubernetes.io/name: scribed}
    spec:
      automountServiceAccountToken: false
      # The server drains for up to a minute.
      terminationGracePeriodSeconds: 90
      tolerations:
        - operator: Exists
      containers:
        - name: scribed
          image: scribed:latest
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: CENTRAL_HOST
              value: scribed-central
          ports:
            - {name: http, containerPort: 1464}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            # Root owns the pods' log files.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/scribed, readOnly: true}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: state, mountPath: /var/lib/scribed}
      volumes:
        - name: config
          configMap: {name: scribed}
        - name: pod-logs
          hostPath: {path: /var/log/pods}
        # The journal, the cursors and the spool outlive the pod.
        - name: state
          hostPath: {path: /var/lib/scribed, type: DirectoryOrCreate}
