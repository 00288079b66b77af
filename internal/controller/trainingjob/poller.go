package trainingjob

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
	"github.com/trainyard/trainyard/internal/timing"
)

const (
	// One poll reads at most basePageBudget pages, plus one for every jobsPerExtraPage tracked jobs that it finds.
	basePageBudget   = 3
	jobsPerExtraPage = 4
	// describeSpacing is the average time between two Describe calls for jobs that List did not return.
	describeSpacing = 250 * time.Millisecond
	// maxClockSkew bounds the difference between our clock and SageMaker's.
	maxClockSkew = 5 * time.Minute
)

// poller lists the tracked jobs of each location together, and enqueues the objects whose jobs changed.
type poller struct {
	interval time.Duration
	clock    clock.PassiveClock
	enqueue  func(types.NamespacedName)

	mu   sync.Mutex
	jobs map[types.NamespacedName]*trackedJob
	// skipListUntil holds the locations where List is in progress, or was denied.
	skipListUntil map[*awsapi.Client]time.Time
}

type trackedJob struct {
	key types.NamespacedName
	aws *awsapi.Client
	// stored is the job as its object's status has it.
	stored         awsapi.Summary
	creationWindow awsapi.Window
	// describeInterval, if set, requests a Describe this often even without a change.
	describeInterval    time.Duration
	seenAt, describedAt time.Time
	result              pollResult
}

type pollResult struct {
	needsDescribe bool
	// creationTime comes from List, since CreateTrainingJob does not return it.
	creationTime time.Time
}

func newPoller(interval time.Duration, clock clock.PassiveClock, enqueue func(types.NamespacedName)) *poller {
	return &poller{
		interval: interval, clock: clock, enqueue: enqueue,
		jobs: map[types.NamespacedName]*trackedJob{}, skipListUntil: map[*awsapi.Client]time.Time{},
	}
}

// track adds or updates a job. estimatedCreation is used if summary has no creation time.
func (p *poller) track(key types.NamespacedName, aws *awsapi.Client, summary awsapi.Summary,
	estimatedCreation time.Time, describeInterval time.Duration,
) {
	p.mu.Lock()
	defer p.mu.Unlock()
	job := p.jobs[key]
	if job == nil || job.stored.ARN != summary.ARN {
		job = &trackedJob{key: key, stored: summary, seenAt: p.clock.Now(), describedAt: p.clock.Now()}
		p.jobs[key] = job
	}
	job.aws, job.describeInterval = aws, describeInterval
	job.creationWindow = awsapi.Window{After: estimatedCreation.Add(-maxClockSkew), Before: estimatedCreation.Add(maxClockSkew)}
	if !summary.Created.IsZero() {
		job.creationWindow = awsapi.Window{After: summary.Created.Add(-time.Second), Before: summary.Created.Add(2 * time.Second)}
		job.stored.Created = summary.Created
	}
}

// markDescribed records that the stored status of key now has a fresh description.
func (p *poller) markDescribed(key types.NamespacedName, summary awsapi.Summary) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if job := p.jobs[key]; job != nil {
		job.stored, job.result.needsDescribe, job.seenAt, job.describedAt = summary, false, p.clock.Now(), p.clock.Now()
	}
}

func (p *poller) getResult(key types.NamespacedName) pollResult {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cmp.Or(p.jobs[key], &trackedJob{}).result
}

func (p *poller) untrack(key types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.jobs, key)
}

// Start implements manager.Runnable.
func (p *poller) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, p.pollAll, p.interval)
	return nil
}

// pollAll polls each location in its own goroutine, so that none delays another.
func (p *poller) pollAll(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	byLocation := map[*awsapi.Client][]*trackedJob{}
	for _, job := range p.jobs {
		byLocation[job.aws] = append(byLocation[job.aws], job)
	}
	for aws, jobs := range byLocation {
		// For one job, Describe costs no more than List and returns more.
		if len(jobs) == 1 || p.clock.Now().Before(p.skipListUntil[aws]) {
			p.requestDescribesLocked(jobs)
			continue
		}
		p.skipListUntil[aws] = p.clock.Now().Add(ackruntime.AccessDeniedDelay)
		unlisted := map[string][]*trackedJob{}
		for _, job := range jobs {
			unlisted[job.stored.Name] = append(unlisted[job.stored.Name], job)
		}
		go p.pollLocation(ctx, aws, unlisted)
	}
}

// pollLocation polls the jobs in unlisted, which is keyed by job name.
func (p *poller) pollLocation(ctx context.Context, aws *awsapi.Client, unlisted map[string][]*trackedJob) {
	err := p.listJobs(ctx, aws, unlisted)
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list training jobs, so describing them one by one", "region", aws.Region)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !awsapi.IsDenied(err) {
		delete(p.skipListUntil, aws)
	}
	p.requestDescribesLocked(slices.Concat(slices.Collect(maps.Values(unlisted))...))
}

// listJobs pages through the creation times of the jobs in unlisted, and deletes each one that it finds.
// It skips the intervals in which none of them was created.
func (p *poller) listJobs(ctx context.Context, aws *awsapi.Client, unlisted map[string][]*trackedJob) error {
	window, token, jobCount := p.mergeCreationWindows(unlisted), "", len(unlisted)
	for pageCount := 0; len(unlisted) > 0 && pageCount < basePageBudget+(jobCount-len(unlisted))/jobsPerExtraPage; pageCount++ {
		var page []awsapi.Summary
		var nextToken string
		if err := awsapi.RetryOnThrottle(ctx, func() (err error) {
			page, nextToken, err = aws.List(ctx, window, token)
			return err
		}); err != nil {
			return err
		}
		for _, summary := range page {
			p.recordListed(unlisted[summary.Name], summary)
			delete(unlisted, summary.Name)
		}
		if nextToken == "" {
			break
		}
		token = nextToken
		if remaining := p.mergeCreationWindows(unlisted); len(page) > 0 && remaining.Before.Before(page[len(page)-1].Created) {
			window, token = remaining, ""
		}
	}
	return nil
}

func (p *poller) mergeCreationWindows(jobsByName map[string][]*trackedJob) (merged awsapi.Window) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, jobs := range jobsByName {
		for _, job := range jobs {
			if merged.After.IsZero() || job.creationWindow.After.Before(merged.After) {
				merged.After = job.creationWindow.After
			}
			merged.Before = timing.Latest(merged.Before, job.creationWindow.Before)
		}
	}
	return merged
}

func (p *poller) recordListed(jobs []*trackedJob, listed awsapi.Summary) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, job := range jobs {
		job.seenAt, job.result.creationTime = p.clock.Now(), listed.Created
		if hasChanged(job.stored, listed) || job.describeInterval > 0 && p.clock.Since(job.describedAt) > job.describeInterval {
			job.result.needsDescribe = true
		}
		if job.result.needsDescribe || job.stored.Created.IsZero() {
			p.enqueue(job.key)
		}
	}
}

// hasChanged compares times in whole seconds, which is the precision of a stored status.
func hasChanged(stored, listed awsapi.Summary) bool {
	return listed.Status != stored.Status || listed.WarmPool != stored.WarmPool ||
		listed.SecondaryStatus != "" && listed.SecondaryStatus != stored.SecondaryStatus ||
		listed.Modified.Unix() > cmp.Or(stored.Modified, listed.Created).Unix() ||
		!stored.Created.IsZero() && listed.Created.Unix() != stored.Created.Unix()
}

// requestDescribesLocked has jobs described one by one: in every poll if they are few, and otherwise less often.
func (p *poller) requestDescribesLocked(jobs []*trackedJob) {
	for _, job := range jobs {
		if p.clock.Since(job.seenAt) >= time.Duration(len(jobs)-1)*describeSpacing {
			job.result.needsDescribe = true
			p.enqueue(job.key)
		}
	}
}
