# The Helm chart with its defaults, written by tests/cluster/kubernetes/test_chart.py.
---
# Source: wavegauge/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: wavegauge
  labels:
    app.kubernetes.io/name: wavegauge
    app.kubernetes.io/instance: "wavegauge"
    app.kubernetes.io/version: "0.3.0"
spec:
  # Each pod speaks of its own node, so one address for all would mislead.
  clusterIP: None
  selector:
    app.kubernetes.io/name: wavegauge
    app.kubernetes.io/instance: "wavegauge"
  ports:
    - {name: metrics, port: 10075, targetPort: metrics}

---
# Source: wavegauge/templates/daemonset.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: wavegauge
  labels:
    app.kubernetes.io/name: wavegauge
    app.kubernetes.io/instance: "wavegauge"
    app.kubernetes.io/version: "0.3.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: wavegauge
      app.kubernetes.io/instance: "wavegauge"
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wavegauge
        app.kubernetes.io/instance: "wavegauge"
        app.kubernetes.io/version: "0.3.0"
      annotations:
        kubectl.kubernetes.io/default-container: wavegauge
    spec:
      automountServiceAccountToken: false
      serviceAccountName: "default"
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - key: amd.com/gpu
        operator: Exists
      - key: amd-gpu-unhealthy
        operator: Exists
      containers:
        - name: wavegauge
          image: "wavegauge:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - --web.listen-address=:10075
            - --web.local-socket=/run/wavegauge/api.sock
            - --user=10075
            - --path.rootfs=/host
            - --path.state=/var/lib/wavegauge
            - --path.allocations=/run/wavegauge/allocations
          ports:
            - {name: metrics, containerPort: 10075}
          readinessProbe:
            httpGet: {port: metrics, path: /-/ready, scheme: HTTP}
            timeoutSeconds: 5
            periodSeconds: 5
          livenessProbe:
            httpGet: {port: metrics, path: /-/healthy, scheme: HTTP}
            timeoutSeconds: 5
            periodSeconds: 10
            failureThreshold: 6
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 20m
              memory: 32Mi
          securityContext:
            # KFD hides a GPU from a container that may not open it, and only this opens
            # them all without taking them from jobs. The daemon leaves root before it serves.
            privileged: true
            readOnlyRootFilesystem: true
            runAsUser: 0
            runAsGroup: 0
          volumeMounts:
            - {name: run, mountPath: /run/wavegauge}
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: dev, mountPath: /host/dev, readOnly: true}
            - {name: proc, mountPath: /host/proc, readOnly: true}
            - {name: pod-logs, mountPath: /host/var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
            - {name: state, mountPath: /var/lib/wavegauge}
        - name: bridge
          image: "wavegauge:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - kubelet
            - --path.rootfs=/host
            - --path.allocations=/run/wavegauge/allocations
          resources:
            limits:
              memory: 64Mi
            requests:
              cpu: 5m
              memory: 16Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            # The kubelet's socket is root's alone.
            runAsUser: 0
            runAsGroup: 0
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: run, mountPath: /run/wavegauge}
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: pod-logs, mountPath: /host/var/log/pods, readOnly: true}
            - {name: pod-resources, mountPath: /host/var/lib/kubelet/pod-resources, readOnly: true}
      volumes:
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        - name: container-logs
          hostPath: {path: "/var/log/containers", type: Directory}
        - name: dev
          hostPath: {path: "/dev", type: Directory}
        - name: pod-logs
          hostPath: {path: "/var/log/pods", type: Directory}
        - name: pod-resources
          hostPath: {path: "/var/lib/kubelet/pod-resources", type: Directory}
        - name: proc
          hostPath: {path: "/proc", type: Directory}
        - name: state
          hostPath: {path: "/var/lib/wavegauge", type: DirectoryOrCreate}
        - name: sys
          hostPath: {path: "/sys", type: Directory}
