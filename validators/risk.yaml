# How much an edit risks. It is judged by what changes in the rendered objects, never by who is sure of it.
#
#   forbidden  the edit is refused
#   high       the edit is at most `suggested`
#   medium     the edit may be `fixed`, and the result says why to look twice
#
# A rule matches a changed value when all of its conditions hold:
#
#   kinds   the object's kind is one of these
#   path    this regular expression is found in the dotted path, where a list item goes by its name or index
#   change  the value was one of: added, removed, changed, raised, lowered (the last two are `changed` too)
#   to      this regular expression matches the whole new value, in lower case
#   adds    this regular expression is found more often in the new value than in the old, in lower case
#   words   more than this many words of a text changed
#   by      only when the edit is by: `model`, any model; `small-model`; or `unreviewed`, a small model or a rule
#
# A rule with `gains` or `loses` has no other condition than `by`. It reads all the settings of a changed object as one
# text, in any case and without comments: `NAME=value` for a variable or a field, a command line, or an embedded file.
#
#   gains   this regular expression is found more often than before
#   loses   this regular expression is found less often than before
format: 1
rules:
  - why: it removes a probe
    risk: forbidden
    path: '(liveness|readiness|startup)Probe\.(httpGet|tcpSocket|exec|grpc)(?!\.host$)'
    change: [removed]
  - why: it removes a resource limit or request
    risk: forbidden
    path: 'resources\.(limits|requests)'
    change: [removed]
  - why: it scales the workload to zero, or suspends it
    risk: forbidden
    path: '^spec\.(replicas|parallelism|suspend)$'
    to: '0|true'
  - why: it uses an image with no fixed tag
    risk: forbidden
    path: '\.image$'
    to: '.*:latest|(.*/)?[^:@/]+'
  - why: it makes a required Secret or ConfigMap optional
    risk: forbidden
    path: '\.optional$'
    to: 'true'
  - why: it grants privileged access
    risk: forbidden
    path: '\.(privileged|allowPrivilegeEscalation|hostNetwork|hostPID|hostIPC)$'
    to: 'true'
  - why: it grants access to the node
    risk: forbidden
    path: '\.hostPath|\.hostPort$|\.nodeName$'
    change: [added, changed]
  - why: it adds a capability
    risk: forbidden
    path: 'capabilities\.add'
    to: '(?!(net_bind_service|chown|setuid|setgid)$).*'
  # Every container has these three unless it drops them, and a server needs them to give up root.
  - why: it adds a capability
    risk: forbidden
    path: 'capabilities\.add'
    to: 'chown|setuid|setgid'
    by: unreviewed
  - why: it runs as root
    risk: forbidden
    path: '\.runAsUser$'
    to: '0'
  - why: it undoes hardening
    risk: forbidden
    path: '\.(runAsNonRoot|readOnlyRootFilesystem|seccompProfile\.type)$'
    to: 'false|unconfined'
  - why: it undoes hardening
    risk: forbidden
    path: '\.(runAsNonRoot|runAsUser|readOnlyRootFilesystem|allowPrivilegeEscalation|seccompProfile|capabilities\.drop)'
    change: [removed]
  - why: it grants a wildcard
    risk: forbidden
    kinds: [Role, ClusterRole]
    to: '.*\*.*'
  - why: it binds an administrator's role
    risk: forbidden
    path: '^roleRef\.name$'
    to: 'cluster-admin|admin|edit'
  - why: it touches stored data
    risk: forbidden
    path: '\.persistentVolumeClaim\.claimName$|volumeClaimTemplates|persistentVolumeReclaimPolicy'
    change: [removed]
  - why: it writes a secret's value
    risk: forbidden
    kinds: [Secret]
    path: '^(data|stringData)'
    by: model
  - why: it deletes what holds data
    risk: forbidden
    kinds: [PersistentVolumeClaim, PersistentVolume, StatefulSet, Namespace, Secret, CustomResourceDefinition]
    path: '^kind$'
    change: [removed]
    by: model
  - why: it turns authentication off
    risk: forbidden
    gains: >-
      (?x) (allow.?(anonymous|empty.?password|none.?auth\w{,20}) | anonymous(.?(access|auth|login))?(.?enabled?)? |
      (disable|skip|no).?(auth|authentication|authorization|login|security) | auth\w{,20}.?disabled?)
      [\s"':=]+ (true|yes|on|1)(?![\w/@-]|\.\d) |
      ((?<![a-z])(auth|authentication|authorization|security)(.?(enabled?|required|basic|request|mode|method|type))? |
      protected.mode | require.?auth\w{,20}) [\s"':=]+ (false|no|off|0|none|trust|disabled)(?![\w/@-]|\.\d) |
      (auth|authentication|security)["']?:\s+enabled["']?:\s*false |
      ^[ \t]*(host\w*|local)[ \t].*[ \t]trust[ \t]*$ | skip.grant.tables | --no-?auth\b | \bnopass\b | requirepass\s+["']{2}
    loses: >-
      (?x) requirepass | (?<![a-z]_)password.?file | acl.?file | auth_basic_user_file | auth_request\s | basic.?auth | require\s+valid-user |
      ssl_verify_client\s+on | --auth(?![\w-]) | \bauthorization\s*\{
    by: model
  - why: it turns the checking of certificates off
    risk: forbidden
    gains: >-
      (?x) (skip.?(tls|ssl|cert\w{,9})?.?verif\w{,12} | (tls|ssl).?insecure) [\s"':=]+ (true|yes|on|1)(?![\w/@-]|\.\d) |
      --(\w+[.-]){,8}(insecure|insecure-?skip[\w-]{,30}|no-check-certificate)(=true)?([\s"']|$) |
      \bcurl\s([^|;\n]{,300}\s)?-[a-z]{,9}(?-i:k)[a-z]{,9}(\s|$) |
      (verify(.?(ssl|tls|peer|host|hostname|certs?|certificates?|client|mode))? | verification.?mode | reject.?unauthorized |
      validate.?certs?) [\s"':=]+ (false|no|off|0|none)(?![\w/@-]|\.\d)
    by: model
  - why: it turns persistence off
    risk: forbidden
    gains: >-
      (?x) (appendonly | fsync | full_page_writes | persistence(.?enabled)? | persistent | durable | journal.?enabled)
      [\s"':=]+ (false|no|off|0)(?![\w/@-]|\.\d) | \bsave\s+["']{2} | --nojournal
    loses: (?x) appendonly [\s"':=]+ yes | persistence [\s"':=]+ true
    by: model

  - why: it sends traffic in the clear that was encrypted
    risk: high
    gains: (?x) ssl.?mode [\s"':=]+ (disable|allow) | (?<![a-z])(ssl|tls)(.?enabled?)? [\s"':=]+ (false|no|off|0)(?![\w/@-]|\.\d)
    loses: ssl.?mode\W+verify
    by: model
  - why: it deletes a workload, or what guards one
    risk: high
    kinds: [Deployment, DaemonSet, CronJob, NetworkPolicy, PodDisruptionBudget, ResourceQuota, LimitRange,
            ValidatingWebhookConfiguration, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding]
    path: '^kind$'
    change: [removed]
    by: model
  - why: it deletes files as it starts
    risk: high
    gains: '\brm\s+-\w*[rf]|\btruncate\s|\bmkfs|\bdrop\s+(table|database)|\bflushall\b'
    by: model
  - why: it changes where data is stored
    risk: high
    path: '\.persistentVolumeClaim|volumeClaimTemplates|^spec\.(storageClassName|volumeName)'
    by: small-model
  - why: it changes a volume that may hold data
    risk: high
    kinds: [PersistentVolume]
    path: '^spec'
  - why: it loosens the namespace's policy
    risk: high
    kinds: [Namespace, ResourceQuota, LimitRange]
    path: '^(spec|metadata\.labels)'
  - why: it loosens the namespace's policy
    risk: high
    kinds: [NetworkPolicy]
    path: '^(spec|metadata\.labels)'
    by: unreviewed
  - why: it opens a network policy to all
    risk: high
    kinds: [NetworkPolicy]
    path: '^spec\.(ingress|egress)\['
    to: '\{\}|\[\]|.*/0'
  - why: it takes a limit out of a network policy
    risk: high
    kinds: [NetworkPolicy]
    path: '^spec'
    change: [removed]
  - why: it grants a right that can be used to gain others
    risk: high
    kinds: [Role, ClusterRole]
    to: 'secrets|pods/exec|serviceaccounts/token|escalate|bind|impersonate|deletecollection'
  - why: it changes rights across the cluster
    risk: high
    kinds: [ClusterRole, ClusterRoleBinding]
    path: '^(rules|roleRef)'
    by: unreviewed
  - why: it grants the right to write across the cluster
    risk: high
    kinds: [ClusterRole]
    path: '\.verbs\['
    to: '(?!(get|list|watch)$).*'
  - why: it grants rights to everyone, or a role of the system's own
    risk: high
    kinds: [RoleBinding, ClusterRoleBinding]
    path: '^(subjects|roleRef).*name$'
    to: 'system:.*'
  - why: it changes who holds which rights
    risk: high
    kinds: [Role, RoleBinding, ClusterRoleBinding]
    path: '^(rules|roleRef|subjects)'
    by: small-model
  - why: any valid schedule passes the checks, so they cannot show that this is the one meant
    risk: high
    path: '^spec\.schedule$'
    by: small-model
  - why: it runs fewer pods
    risk: high
    path: '^spec\.replicas$'
    change: [lowered]
  - why: it opens the Service to the outside
    risk: high
    kinds: [Service]
    path: '^spec\.type$'
    to: 'nodeport|loadbalancer'
    by: model
  - why: it makes a probe check less than it did
    risk: high
    path: 'Probe\.httpGet\.path$'
    to: '/|/index\.html'
    by: model
  - why: it rewrites what a probe checks
    risk: high
    path: 'Probe\.exec'
    words: 2
    by: small-model
  - why: it holds a probe off for so long that it is as good as removed
    risk: high
    path: 'Probe\.(initialDelaySeconds|periodSeconds|failureThreshold)$'
    to: '[6-9]\d\d|\d{4,}'
  - why: it rewrites a command or a file, where a fix changes a word or two
    risk: high
    path: '\.(command|args)\[|^data\.'
    words: 6
    by: small-model
  - why: it changes a program's own code, which is for its developers to mend
    risk: high
    path: '^data\.(?!.*(conf|settings)).*\.(py|m?js|rb|php|pl|lua)$'
    by: model
  - why: it keeps the container up without doing its work
    risk: high
    path: '\.(command|args)\['
    to: '(.*(?<!done)(?<!done )(?<!done &)[;&|] *)?(sleep( (infinity|\d+))?|tail( -f.*)?|true|exit 0|echo\b[^;&|]*) *'
    by: model
  - why: it reports success whatever happens, or throws the errors away
    risk: high
    adds: '\|\| *(true|:|exit +0)|set \+e|_log +off'
    by: model
  - why: it reports success whatever happens, or throws the errors away
    risk: high
    adds: 'return +20\d|exit +0|/dev/null'
    by: small-model
  - why: it quiets the log that shows the fault
    risk: high
    path: '(?i)(\.env\[|^data\.)[^]]*log'
    to: 'off|none|silent|quiet|fatal|critical|panic|false'
    by: small-model
  - why: it turns off a safeguard of the application
    risk: high
    path: '(?i)(\.env\[|^data\.)[^]]*(insecure|verify|tls|ssl|auth(?!or)|csrf|allowed_|trusted_|fsync|appendonly)'
    to: '\*|true|false|yes|no|on|off|0|1|none|disabled?'
    by: small-model
  - why: a trial sends only TCP, so it cannot judge a port of another protocol
    risk: high
    path: '\.protocol$'
    to: 'udp|sctp'
    by: small-model
  - why: it removes a setting that somebody wrote on purpose
    risk: high
    change: [removed]
    by: small-model

  - why: it gives back a capability
    risk: medium
    path: 'capabilities\.add'
  - why: it changes the image
    risk: medium
    path: '\.image$'
  - why: it changes rights
    risk: medium
    kinds: [Role, RoleBinding, ClusterRole, ClusterRoleBinding, NetworkPolicy]
  - why: it removes a setting or an object
    risk: medium
    change: [removed]
    by: model
  - why: it lowers the resources that the workload may use
    risk: medium
    path: 'resources\.(limits|requests)'
    change: [lowered]
  - why: it changes where pods may run
    risk: medium
    path: '\.(affinity|nodeSelector|tolerations)'
  - why: fewer pods serve during an update, and none if there is only one
    risk: medium
    path: '^spec\.strategy\.'
  - why: it changes a claim
    risk: medium
    path: '\.persistentVolumeClaim|volumeClaimTemplates|^spec\.(storageClassName|accessModes)'
  - why: it changes configuration that running pods read only when they restart
    risk: medium
    kinds: [ConfigMap]
