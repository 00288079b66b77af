completionTime: "2030-01-02T03:04:05Z"
conditions:
- lastTransitionTime: "2030-01-02T03:04:05Z"
  message: message
  observedGeneration: 1
  reason: reason
  status: status
  type: type
jobsStatus:
- active: 1
  failed: 1
  name: name
  ready: 1
  succeeded: 1
  suspended: 1
run:
  attempt: 1
  attemptNumber: 1
  attempts:
  - backend: backend
    endReason: endReason
    endTime: "2030-01-02T03:04:05Z"
    number: 1
    startTime: "2030-01-02T03:04:05Z"
  consecutiveFailures: 1
  endTime: "2030-01-02T03:04:05Z"
  failures:
  - attempt: 1
    attemptNumber: 1
    beforePeersStarted: true
    chargedTo: chargedTo
    container: container
    exitCode: 1
    followers: 1
    graceSeconds: 1
    guessed: true
    interrupted: true
    logTail: logTail
    message: message
    node: node
    reason: reason
    recoveredAt: "2030-01-02T03:04:05Z"
    replica: replica
    signal: signal
    time: "2030-01-02T03:04:05Z"
  jobRestarts: 1
  message: message
  minAttempt: 1
  omittedPhaseChanges: 1
  phase: phase
  phaseChanges:
  - phase: phase
    reason: reason
    time: "2030-01-02T03:04:05Z"
  ranBeforeSuspension: true
  reason: reason
  relaunching: true
  restartedAt: "2030-01-02T03:04:05Z"
  restarts: 1
  retries: 1
  retryAt: "2030-01-02T03:04:05Z"
  roles:
  - containerRestarts:
    - count: 1
      replicas: replicas
    disconnected: disconnected
    failed: failed
    failedBeforePeers: failedBeforePeers
    inLastIncident: inLastIncident
    launched: launched
    name: name
    replicas: 1
    retries: 1
    startTime: "2030-01-02T03:04:05Z"
    succeeded: succeeded
    unheard: unheard
  runningAt: "2030-01-02T03:04:05Z"
  servicePerReplica: true
  snapshot: snapshot
  startTime: "2030-01-02T03:04:05Z"
  successRuleMetAt: "2030-01-02T03:04:05Z"
  suspendedAt: "2030-01-02T03:04:05Z"
  verdictAt: "2030-01-02T03:04:05Z"
  waitedSeconds: 1
  waitingSince: "2030-01-02T03:04:05Z"
  warnings:
  - warnings
startTime: "2030-01-02T03:04:05Z"
trainerStatus:
  estimatedRemainingSeconds: 1
  lastUpdatedTime: "2030-01-02T03:04:05Z"
  metrics:
  - name: name
    value: value
  progressPercentage: 1
