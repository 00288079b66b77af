// Package timing holds the time arithmetic that the engine, the backends and the controllers share.
// It reads no clock.
package timing

import "time"

// Backoff is an exponential back-off that doubles from Initial up to Max.
type Backoff struct{ Initial, Max time.Duration }

// Next returns the delay that follows previous. After a zero previous it returns Initial.
func (b Backoff) Next(previous time.Duration) time.Duration {
	return min(max(b.Initial, 2*previous), b.Max)
}

// Requeue collects the times at which a reconcile must run again, and keeps the earliest.
type Requeue struct{ at time.Time }

// Schedule requests a reconcile no later than at. It ignores a zero time.
func (r *Requeue) Schedule(at time.Time) {
	if !at.IsZero() && (r.at.IsZero() || at.Before(r.at)) {
		r.at = at
	}
}

// Time returns the earliest scheduled time, or the zero time if there is none.
func (r *Requeue) Time() time.Time { return r.at }

// Delay returns the value for reconcile.Result.RequeueAfter, which is zero only if nothing is scheduled.
func (r *Requeue) Delay(now time.Time) time.Duration {
	if r.at.IsZero() {
		return 0
	}
	return max(r.at.Sub(now), time.Nanosecond)
}

// Latest returns the later of two times.
func Latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
