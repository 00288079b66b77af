package kube

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// StateStore holds a reconciler's in-memory State for each object. A State needs no lock of its own,
// since the reconciles of one key never overlap.
type StateStore[Key comparable, State any] struct {
	mu      sync.Mutex
	entries map[Key]*stateEntry[State]
}

type stateEntry[State any] struct {
	uid   types.UID
	state State
}

// Get returns the state of object, which is zero for a UID that key has not had before.
func (s *StateStore[Key, State]) Get(key Key, object *Object) *State {
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry := s.entries[key]; entry == nil || entry.uid != object.UID {
		if s.entries == nil {
			s.entries = map[Key]*stateEntry[State]{}
		}
		s.entries[key] = &stateEntry[State]{uid: object.UID}
	}
	return &s.entries[key].state
}

// Delete discards the state of an object that no longer exists.
func (s *StateStore[Key, State]) Delete(key Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.entries, key)
}
