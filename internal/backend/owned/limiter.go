package owned

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/trainyard/trainyard/internal/kube"
)

// Limiter bounds the requests in flight, for each job, for each namespace and for all together.
// It takes the namespace from the context: see kube.WithNamespace.
type Limiter struct {
	perJob int
	slots  *kube.FairSemaphore
}

// NewLimiter returns a limiter. With perJob below perNamespace, a wide job cannot keep others of its
// namespace waiting. kube.FairSemaphore defines how namespaces share requests.
func NewLimiter(perJob, perNamespace int) *Limiter {
	return &Limiter{perJob: perJob, slots: kube.NewFairSemaphore(perNamespace)}
}

// SendParallel sends a request for each item until one fails. Those in flight then run to their
// end, so that their outcome is known.
func SendParallel[T any](ctx context.Context, limiter *Limiter, items []T, send func(context.Context, T) error) error {
	group, dispatchCtx := errgroup.WithContext(ctx)
	group.SetLimit(limiter.perJob)
	for _, item := range items {
		group.Go(func() error {
			release, err := limiter.slots.Acquire(dispatchCtx)
			if err != nil {
				return err
			}
			defer release()
			return send(ctx, item)
		})
	}
	return group.Wait()
}

// SendBatches is SendParallel with a slow start, so that a rejection costs a few requests however large the job is.
func SendBatches[T any](ctx context.Context, limiter *Limiter, items []T, send func(context.Context, T) error) error {
	for _, size := range []int{1, 4, len(items)} {
		size = min(size, len(items))
		if err := SendParallel(ctx, limiter, items[:size], send); err != nil {
			return err
		}
		items = items[size:]
	}
	return nil
}
