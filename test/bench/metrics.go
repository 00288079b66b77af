package main

import (
	"fmt"
	"math"
	"slices"
)

const (
	// zeroTarget is the target of a metric that must be zero.
	zeroTarget = -1
	timeName   = "time, s"
	rowFormat  = "%-15s %-18s %-38s %9s %17s %9s  %s\n"
)

// metric is one result of one run. It is NaN if it could not be measured.
type metric struct {
	name  string
	value float64
	// target is the maximum acceptable value, or zero if there is no limit.
	target float64
}

func printHeader() {
	fmt.Printf(rowFormat, "KIND", "SCENARIO", "MEASURE", "MEDIAN", "RANGE", "PEER", "TARGET")
}

func printMetrics(kind, scenario string, ownRuns, peerRuns [][]metric) {
	for i, first := range ownRuns[0] {
		values, peer := getSortedValues(ownRuns, i), ""
		if math.IsNaN(getMedian(values)) {
			continue
		}
		if len(peerRuns) > 0 {
			peer = fmt.Sprintf("%.2f", getMedian(getSortedValues(peerRuns, i)))
		}
		fmt.Printf(rowFormat, kind, scenario, first.name, fmt.Sprintf("%.2f", getMedian(values)), fmt.Sprintf("%.2f-%.2f", values[0], values[len(values)-1]), peer, formatTargetResult(getMedian(values), first.target))
		if first.name == timeName && len(peerRuns) > 0 {
			ratio := getMedian(values) / getMedian(getSortedValues(peerRuns, i))
			fmt.Printf(rowFormat, kind, scenario, "time / peer's time", fmt.Sprintf("%.2f", ratio), "", "", "")
		}
	}
}

func getSortedValues(runs [][]metric, index int) (values []float64) {
	for _, metrics := range runs {
		values = append(values, metrics[index].value)
	}
	slices.Sort(values)
	return values
}

func getMedian(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func formatTargetResult(value, target float64) string {
	switch limit := max(target, 0); {
	case target == 0:
		return ""
	case value > limit:
		return fmt.Sprintf("<= %g MISSED", limit)
	default:
		return fmt.Sprintf("<= %g met", limit)
	}
}
