adoptedAt: "2030-01-02T03:04:05Z"
conditions:
- lastTransitionTime: "2030-01-02T03:04:05Z"
  message: message
  reason: reason
  status: status
  type: type
observedGeneration: 1
target:
  generation: 1
  name: name
  uid: uid
