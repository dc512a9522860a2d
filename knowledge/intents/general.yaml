# Practices for any chart. They name keys as charts commonly do, and apply only where the chart has those keys.
# One applies when a clause has every word of a name under `called`, or when a small model picks it by its `about`.
# It must `set` some keys, and would `prefer` others, which the intent can overrule. `expect` and `forbid` are patterns
# on the rendering. In a key, `a|b` is whichever the chart has, `*.` is the top level or a main part, and `**.` any part.
# A system's practice of the same name takes the place of one here.
format: 1
practices:
  - name: low cost
    about: spend as little money as possible, cheap and small
    called: [low cost, cheap, cheapest, minimal cost, minimize cost, minimal resources]
    prefer:
      '*.replicas|*.replicaCount': 1
      '*.resources.requests.cpu': 50m
      '*.resources.requests.memory': 128Mi
      '*.resources.limits.memory': 256Mi
  - name: high scalability
    about: take heavy load, and grow with it
    called: [high scalability, highly scalable, scalable, high throughput, highest throughput, high performance]
    prefer:
      '*.autoscaling.enabled|*.hpa.enabled': true
      '*.autoscaling.minReplicas|*.replicas|*.replicaCount': 2
      '*.autoscaling.maxReplicas|*.hpa.maxReplicas': 10
      '*.resources.requests.cpu': 250m
      '*.resources.requests.memory': 256Mi
  - name: high availability
    about: keep running when a machine, node or server fails
    called: [high availability, highly available, HA, survives node failure, no single point of failure]
    needs: ['*.replicas|*.replicaCount']
    prefer:
      '*.replicas|*.replicaCount': 3
      '*.pdb.create|*.pdb.enabled': true
      '*.podDisruptionBudget.maxUnavailable': 1
    expect: ['(?i)replicas: ([2-9]|\d\d)']
  - name: one pod a node
    about: spread the pods over different machines
    called: [anti-affinity, different nodes, separate nodes, spread nodes]
    needs: ['*.podAntiAffinityPreset']
    set: {'*.podAntiAffinityPreset': hard}
    expect: ['podAntiAffinity\.required']
  - name: spread over zones
    about: topology spread constraint, evenly in different availability zones
    needs: ['*.topologySpreadConstraints']
    set:
      # The pods of one revision are those that share these labels, whatever the release is called.
      '*.topologySpreadConstraints':
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {}
          matchLabelKeys: [pod-template-hash, controller-revision-hash]
    expect: ['topologyKey: topology\.kubernetes\.io/zone']
  - name: guaranteed quality of service
    about: reserved resources, last to be evicted
    called: [guaranteed QoS, guaranteed QoS class, requests equal limits, requests same as limits]
    equalize: true
  - name: not as root
    about: run as an unprivileged user
    called: [non-root, nonroot, not root]
    needs: ['*.containerSecurityContext.runAsNonRoot|*.securityContext.runAsNonRoot']
    set: {'*.containerSecurityContext.runAsNonRoot|*.securityContext.runAsNonRoot': true}
    expect: ['runAsNonRoot: true']
  - name: the clients' own addresses
    about: preserve the source IP of requests
    called: [preserve client IP, preserve source IP, preserve client source IP]
    needs: ['*.service.externalTrafficPolicy']
    set: {'*.service.externalTrafficPolicy': Local}
    expect: ['externalTrafficPolicy: Local']
  - name: reachable only inside the cluster
    about: no public address, not exposed to the internet
    called: [not public, no public address, not exposed publicly, internal only]
    set: {'**.service.type|**.serviceType': ClusterIP}
    forbid: ['^Service/\S+ spec\.type: (LoadBalancer|NodePort)']
