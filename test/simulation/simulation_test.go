// Package simulation runs the real reconcilers against a model of the API server and the nodes,
// in which a seed decides every fault and the order of every request.
package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

var (
	runs      = flag.Int("runs", 1500, "how many seeds to run")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
)

// faultStepCount is the number of steps of each run in which faults are injected.
const faultStepCount = 250

func TestPodsUnderFaults(t *testing.T) {
	var mu sync.Mutex
	totalCounts := map[string]int{}
	eachSeed(t, *runs, func(seed uint64) error {
		s := simulate(seed, false)
		if s.violation != "" {
			return fmt.Errorf("%s\n%s", s.violation, strings.Join(simulate(seed, true).trace, "\n"))
		}
		mu.Lock()
		defer mu.Unlock()
		for event, count := range s.eventCounts {
			totalCounts[event] += count
		}
		return nil
	})
	t.Log(totalCounts)
	// The invariants are checked only if these events occur.
	for _, event := range []string{
		"Succeeded", "Failed", "Hung", "exact count", "controller crash", "lost reply", "relist", "second leader", "job recreated", "forced delete",
		"late failure", "success after the workers", "unprintable log", "denial", "quota refusal", "launch released", "lost node named under replica scope",
	} {
		if totalCounts[event] == 0 && *runs >= 1000 && !t.Failed() {
			t.Errorf("event %q occurred in no run", event)
		}
	}
}

func TestSimulateIsDeterministic(t *testing.T) {
	for seed := range uint64(50) {
		if !slices.Equal(simulate(seed, true).trace, simulate(seed, true).trace) {
			t.Fatalf("two runs of seed %d have different traces", seed)
		}
	}
}

// eachSeed calls run for count seeds in parallel, and stops at the first error.
func eachSeed(t *testing.T, count int, run func(seed uint64) error) {
	log.SetLogger(logr.Discard())
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var next atomic.Int64
	var hasFailed atomic.Bool
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1); i <= int64(count) && !hasFailed.Load(); i = next.Add(1) {
				seed := *firstSeed + uint64(i-1)
				if err := run(seed); err != nil && hasFailed.CompareAndSwap(false, true) {
					t.Errorf("seed %d: %v\nreplay it with: go test ./test/simulation -run %s -seed %d -runs 1", seed, err, t.Name(), seed)
				}
			}
		})
	}
	workers.Wait()
}

// simulator holds the state of one run.
type simulator struct {
	*rand.Rand
	now time.Time
	settings
	api         apiServer
	job         *job
	jobs        []*job
	pods        []*pod
	lostNodes   map[string]time.Time
	controllers []*controller
	// deniedUntil is when a webhook stops denying pods, and quotaCapacity how many a quota allows, if there is one.
	deniedUntil   time.Time
	quotaCapacity *int
	// injectsFaults is true until stopFaults.
	injectsFaults bool

	violation   string
	eventCounts map[string]int
	tracing     bool
	trace       []string
}

func simulate(seed uint64, tracing bool) *simulator {
	s := &simulator{
		Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		lostNodes: map[string]time.Time{}, eventCounts: map[string]int{}, tracing: tracing, injectsFaults: true,
	}
	s.chooseSettings()
	s.startController()
	s.advanceClock(2 * time.Second)
	if s.sampleBool(0.1) {
		s.changeQuota()
	}
	s.submitJob()
	// Each run has a random subset of the faults, so that rare combinations are more frequent.
	faults := slices.DeleteFunc([]func(){
		s.crashPod, s.crashPod, s.evictPod, s.deletePod, s.collectPod, s.finishPod, s.hangJob, s.loseNode,
		s.toggleSuspension, s.resizeJob, s.recreateJob, s.crashController, s.addLeader, s.relist,
		s.failAfterMaster, s.denyPods, s.changeQuota,
	}, func(func()) bool { return s.sampleBool(0.5) })
	for step := 0; step < faultStepCount && s.violation == ""; step++ {
		switch n := s.IntN(100); {
		case n < 5 && len(faults) > 0:
			pickRandom(s, faults)()
		case n < 7 && s.job.status.Run.Phase.Final():
			s.recreateJob()
		case n < 10:
			s.runUntilIdle()
		case n < 16:
			s.advanceClock(pickRandom(s, []time.Duration{100 * time.Millisecond, time.Second, 3 * time.Second, 70 * time.Second}))
		case n < 36:
			s.stepNodes()
		case n < 60:
			pickRandom(s, s.controllers).deliverSome()
		default:
			pickRandom(s, s.controllers).runStep()
		}
	}
	s.stopFaults()
	for _, c := range s.controllers {
		c.kill()
	}
	return s
}

// runUntilIdle runs the nodes and the controllers until nothing is due at the current time.
func (s *simulator) runUntilIdle() {
	for round := 0; s.violation == ""; round++ {
		isBusy := s.stepNodes()
		for _, c := range s.controllers {
			isBusy = c.deliverAll() || isBusy
			for steps := 0; steps < 100 && c.runStep(); steps++ {
				isBusy = true
			}
		}
		if !isBusy {
			s.checkCounts()
			s.checkQuotaWait()
			return
		}
		// Two leaders with different caches overwrite each other's messages, until one loses its lease.
		if round == 100 && len(s.controllers) > 1 {
			s.controllers[0].replace()
		}
		s.require(round < 500, "the controller does not become idle within 500 rounds")
	}
}

// stopFaults ends fault injection, and requires the job to finish and then to cause no writes.
func (s *simulator) stopFaults() {
	s.tracef("the faults stop")
	s.quotaCapacity = nil
	if s.sampleBool(0.5) && len(s.lostNodes) > 0 {
		s.runUntilIdle()
		s.advanceClock(nodeMonitorGrace)
		s.runUntilIdle()
		s.advanceClock(time.Minute)
		s.runUntilIdle()
	} else if len(s.lostNodes) > 0 {
		// A node that returns before Kubernetes has noticed leaves its peers' failures unexplained.
		s.allowRetry()
	}
	s.injectsFaults = false
	clear(s.lostNodes)
	if s.job.suspended {
		s.toggleSuspension()
	}
	for round := 0; s.violation == "" && (round < 3 || !s.job.status.Run.Phase.Final()); round++ {
		s.require(round < 60, "the job never ends: %+v", s.job.status.Run)
		for _, p := range s.pods {
			p.isSilent = false
		}
		s.runUntilIdle()
		for round >= 2 && len(s.listRunningPods()) > 0 {
			s.finishPod()
		}
		s.advanceClock(time.Duration(1+round*round) * time.Second)
	}
	for range 3 {
		s.runUntilIdle()
		s.advanceClock(11 * time.Minute)
	}
	s.runUntilIdle()
	s.eventCounts[string(s.job.status.Run.Phase)]++
	s.require(!slices.ContainsFunc(s.pods, func(p *pod) bool { return p.isAlive }), "a process outlives its job")

	writeCount := s.api.writeCount
	for _, c := range s.controllers {
		c.kill()
	}
	s.controllers = nil
	s.startController()
	s.runUntilIdle()
	s.advanceClock(time.Hour)
	s.runUntilIdle()
	s.require(s.api.writeCount == writeCount, "a finished job causes writes")
}

func (s *simulator) sampleBool(p float64) bool { return s.Float64() < p }

func pickRandom[T any](s *simulator, items []T) T { return items[s.IntN(len(items))] }

func (s *simulator) tracef(format string, args ...any) {
	if s.tracing && s.violation == "" {
		s.trace = append(s.trace, s.now.Format("15:04:05.0 ")+fmt.Sprintf(format, args...))
	}
}

func (s *simulator) countEvent(event string) {
	s.eventCounts[event]++
	s.tracef("%s", event)
}

func (s *simulator) require(condition bool, format string, args ...any) {
	if !condition && s.violation == "" {
		s.violation = fmt.Sprintf(format, args...)
	}
}
