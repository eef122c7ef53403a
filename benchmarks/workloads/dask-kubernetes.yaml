job:
  - apply:
      apiVersion: kubernetes.dask.org/v1
      kind: DaskJob
      metadata: {name: sums}
      spec:
        job: {spec: {containers: [&container {name: main, image: example.invalid/dask:1, ports: [{containerPort: 8786}]}]}}
        cluster:
          spec:
            worker: {replicas: 1, spec: {containers: [*container]}}
            scheduler:
              spec: {containers: [*container]}
              service: {type: ClusterIP, selector: {dask.org/component: scheduler}, ports: [{name: tcp-comm, port: 8786}]}
  - {wait: daskjobs/sums, for: "jsonpath={.status.jobStatus}=Running", timeout: 90s}
  - settle: 2s
  - {patch: pods/sums-runner, subresource: status, with: {status: {phase: Succeeded}}}
  - {wait: daskjobs/sums, for: "jsonpath={.status.jobStatus}=Successful", timeout: 150s}
  - settle: 2s
