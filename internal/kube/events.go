package kube

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
)

// ReasonNoEffect is the reason of an Event about a setting that does nothing.
const ReasonNoEffect = "NoEffect"

// RecordEvent records one Event.
func RecordEvent(events record.EventRecorder, about *Object, eventType, reason, message string) {
	events.Event(&corev1.ObjectReference{
		APIVersion: about.APIVersion, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name, UID: about.UID,
	}, eventType, reason, message)
}
