# A NATS server and eight workers with a GPU each. The workers' image is yours: a CUDA "devel" image in which
# `scripts/run --version` has built this checkout, in /opt/warpsmith.
#
#   export NATS_TOKEN=t$(openssl rand -hex 24)
#   kubectl create secret generic warpsmith-nats --from-literal=token="$NATS_TOKEN"
#   kubectl apply -f docs/examples/kubernetes.yaml
#   kubectl port-forward service/warpsmith-nats 4222 &
#   warpsmith optimize my.cu --nats nats://localhost:4222 --model PROVIDER/NAME
#
# Traffic inside the cluster is not encrypted here; docs/cluster.md has the settings for TLS.
apiVersion: v1
kind: Service
metadata:
  name: warpsmith-nats
spec:
  selector: { app: warpsmith-nats }
  ports:
    - port: 4222
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: warpsmith-nats
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: warpsmith-nats }
  template:
    metadata:
      labels: { app: warpsmith-nats }
    spec:
      containers:
        - name: nats
          image: nats:2.10
          args: [--jetstream, --store_dir, /data, --auth, $(NATS_TOKEN)]
          env:
            - name: NATS_TOKEN
              valueFrom:
                secretKeyRef: { name: warpsmith-nats, key: token }
          readinessProbe:
            tcpSocket: { port: 4222 }
          volumeMounts:
            - { name: data, mountPath: /data }
      # Clients send again whatever the server loses, so it needs no lasting disk.
      volumes:
        - { name: data, emptyDir: {} }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: warpsmith-worker
spec:
  replicas: 8
  selector:
    matchLabels: { app: warpsmith-worker }
  template:
    metadata:
      labels: { app: warpsmith-worker }
    spec:
      automountServiceAccountToken: false
      containers:
        - name: worker
          image: warpsmith:0.1.0
          command: [/opt/warpsmith/build/warpsmith, worker]
          args: [--nats, "nats://warpsmith-nats:4222", --device, gpu, --jobs, "4"]
          env:
            - { name: WARPSMITH_HOME, value: /tmp/warpsmith }
            - name: NATS_TOKEN
              valueFrom:
                secretKeyRef: { name: warpsmith-nats, key: token }
          resources:
            requests: { cpu: "4" }
            limits: { memory: 32Gi, nvidia.com/gpu: 1 }
          securityContext:
            runAsUser: 10001
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: scratch, emptyDir: {} }
