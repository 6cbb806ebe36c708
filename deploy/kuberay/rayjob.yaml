# Needs KubeRay 1.6 or newer, the image of deploy/Dockerfile where the cluster can pull it, and a
# ReadWriteMany claim `unletter-data` that holds images/. Then: kubectl apply -f rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: unletter-train
spec:
  entrypoint: unletter train /data/images -o /data/run --minutes 30 --device cuda --address auto
  backoffLimit: 3  # each new attempt resumes
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {resources: '"{\"head\": 1, \"trainer\": 1, \"policy\": 1}"'}
      template:
        # Pods start Ray through `unletter ray`, which keeps it from calling out.
        metadata: &own-command {annotations: {ray.io/overwrite-container-cmd: "true"}}
        spec:
          securityContext: &security {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
          volumes: &volumes
            - {name: data, persistentVolumeClaim: {claimName: unletter-data}}
          containers:
            - name: head
              image: unletter:default
              command: &shell [bash, -c, --]
              args: &start ['eval "exec unletter $KUBERAY_GEN_RAY_START_CMD"']
              volumeMounts: &mounts [{name: data, mountPath: /data}]
              resources:
                limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
    workerGroupSpecs:
      - groupName: synth
        replicas: 7
        minReplicas: 1
        maxReplicas: 64
        rayStartParams: {resources: '"{\"synth_worker\": 2}"'}
        template:
          metadata: *own-command
          spec:
            securityContext: *security
            volumes: *volumes
            containers:
              - name: worker
                image: unletter:default
                command: *shell
                args: *start
                volumeMounts: *mounts
                resources:
                  limits: {cpu: "2", memory: 6Gi}
