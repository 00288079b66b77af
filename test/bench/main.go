// Command bench compares the controller with a baseline, which its output calls the floor: a bare client
// that creates as many pods on the same API server. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
)

var (
	operatorPath = flag.String("operator", "bin/trainyard", "the trainyard program")
	kindNames    = flag.String("kinds", "", "kinds to measure, separated by commas (default all)")
	onlyNames    = flag.String("scenarios", "", "scenarios or groups to run, separated by commas (default all)")
	runs         = flag.Int("runs", 0, "runs of each scenario; the median is reported (default 3 for the group launch, else 1)")
	profileDir   = flag.String("profile", "", "directory for CPU profiles of the API server and the operator during the last launch")
	peerCommand  = flag.String("peer", "", "another operator for the v1 kinds, to run in turn with ours; it gets $KUBECONFIG and --metrics-bind-address")
	peerCRDs     = flag.String("peer-crds", "", "directory of that operator's CRDs")
	kubeconfig   = flag.String("cluster", "", "kubeconfig of a throwaway cluster, to measure whichever operator already runs there")
	metricsURL   = flag.String("metrics", "", "with -cluster: that operator's metrics, for its writes, leases included, and CPU")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if (*peerCommand == "") != (*peerCRDs == "") || *peerCommand != "" && *kubeconfig != "" {
		log.Fatal("-peer needs -peer-crds, and excludes -cluster")
	}
	chosen, err := chooseScenarios()
	if err != nil {
		log.Fatal(err)
	}
	printHeader()
	for _, s := range chosen {
		for _, kind := range s.kinds {
			if *kindNames == "" || slices.Contains(strings.Split(*kindNames, ","), kind.name) {
				if err := s.repeat(context.Background(), kind); err != nil {
					log.Fatalf("%s %s: %v", kind.name, s.name, err)
				}
			}
		}
	}
}

func chooseScenarios() ([]scenario, error) {
	names := strings.FieldsFunc(*onlyNames, func(character rune) bool { return character == ',' })
	for _, name := range names {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name || s.group == name }) {
			return nil, fmt.Errorf("unknown scenario %q; docs/performance.md lists them", name)
		}
	}
	for _, name := range strings.FieldsFunc(*kindNames, func(character rune) bool { return character == ',' }) {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool {
			return slices.ContainsFunc(s.kinds, func(k kind) bool { return k.name == name })
		}) {
			return nil, fmt.Errorf("unknown kind %q", name)
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
		return len(names) > 0 && !slices.Contains(names, s.name) && !slices.Contains(names, s.group) || *kubeconfig != "" && s.group != groupLaunch
	})
	if len(chosen) == 0 {
		return nil, errors.New("-cluster runs only the group launch")
	}
	return chosen, nil
}

// repeat alternates between our operator and the peer, so that noise affects both equally.
func (s scenario) repeat(ctx context.Context, kind kind) error {
	count := *runs
	if count == 0 {
		count = 1
		if s.group == groupLaunch {
			count = 3
		}
	}
	var ownRuns, peerRuns [][]metric
	for range count {
		metrics, err := s.measure(ctx, kind, false)
		ownRuns = append(ownRuns, metrics)
		if err == nil && *peerCommand != "" && s.group == groupLaunch && kind.apiVersion == kubeflowAPI {
			metrics, err = s.measure(ctx, kind, true)
			peerRuns = append(peerRuns, metrics)
		}
		if err != nil {
			return err
		}
	}
	printMetrics(kind.name, s.name, ownRuns, peerRuns)
	return nil
}

func (s scenario) measure(ctx context.Context, kind kind, peer bool) (_ []metric, err error) {
	e, err := startEnvironment(ctx, kind, peer)
	defer func() { err = errors.Join(err, e.stop(ctx)) }()
	if err != nil {
		return nil, err
	}
	return s.run(ctx, e)
}
