ackResourceMetadata:
  arn: arn
  ownerAccountID: ownerAccountID
  partition: partition
  region: region
assumedRole: assumedRole
billableTimeInSeconds: 1
conditions:
- lastTransitionTime: "2030-01-02T03:04:05Z"
  message: message
  reason: reason
  status: status
  type: type
creationTime: "2030-01-02T03:04:05Z"
debugRuleEvaluationStatuses:
- lastModifiedTime: "2030-01-02T03:04:05Z"
  ruleConfigurationName: ruleConfigurationName
  ruleEvaluationJobARN: ruleEvaluationJobARN
  ruleEvaluationStatus: ruleEvaluationStatus
  statusDetails: statusDetails
failureReason: failureReason
finalMetrics:
- name: name
  value: value
lastModifiedTime: "2030-01-02T03:04:05Z"
mirror: true
modelArtifacts:
  s3ModelArtifacts: s3ModelArtifacts
observedGeneration: 1
profilerRuleEvaluationStatuses:
- lastModifiedTime: "2030-01-02T03:04:05Z"
  ruleConfigurationName: ruleConfigurationName
  ruleEvaluationJobARN: ruleEvaluationJobARN
  ruleEvaluationStatus: ruleEvaluationStatus
  statusDetails: statusDetails
profilingStatus: profilingStatus
region: region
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
secondaryStatus: secondaryStatus
sent:
  digests:
    key: digests
  tagKeys:
  - tagKeys
trainingEndTime: "2030-01-02T03:04:05Z"
trainingJobName: trainingJobName
trainingJobStatus: trainingJobStatus
trainingStartTime: "2030-01-02T03:04:05Z"
trainingTimeInSeconds: 1
warmPoolStatus:
  resourceRetainedBillableTimeInSeconds: 1
  reusedByJob: reusedByJob
  status: status
