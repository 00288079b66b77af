package trainingjob

import (
	"cmp"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/timing"
)

// Values of status.warmPoolStatus.status.
const (
	poolAvailable = "Available"
	poolInUse     = "InUse"
	// poolUnknown is not one of SageMaker's. It marks an ended job whose warm pool SageMaker may not be
	// reporting yet. Because it is stored, a restarted controller describes the job at least once more.
	poolUnknown = "Unknown"
)

// warmPoolLagFactor times Options.Lag is how long after a job's end SageMaker may omit its warm pool.
const warmPoolLagFactor = 10

// resolveWarmPool returns the warm pool status to store for a report, given the previous status, the
// job's keep-alive period, and the maximum time for which SageMaker may omit the pool of an ended job.
func resolveWarmPool(report v1alpha1.Report, previous *v1alpha1.WarmPoolStatus,
	keepAlive, maxLag time.Duration, now time.Time,
) *v1alpha1.WarmPoolStatus {
	previousState := getWarmPoolState(previous)
	switch {
	case getWarmPoolState(report.WarmPoolStatus) != "":
		return report.WarmPoolStatus
	case !awsapi.HasEnded(report.TrainingJobStatus), previousState != "" && !isWarmPoolActive(previousState):
		return previous
	// A job that never had instances leaves no pool.
	case previousState == "" && (keepAlive <= 0 || report.TrainingStartTime == nil):
		return nil
	case now.Sub(getEndTime(report)) < maxLag:
		return &v1alpha1.WarmPoolStatus{Status: poolUnknown}
	}
	return nil
}

func getWarmPoolState(pool *v1alpha1.WarmPoolStatus) string {
	return cmp.Or(pool, &v1alpha1.WarmPoolStatus{}).Status
}

// isWarmPoolActive reports whether a pool in this state may have instances.
func isWarmPoolActive(state string) bool {
	return state == poolAvailable || state == poolInUse || state == poolUnknown
}

// getEndTime returns the later of an ended job's end and modification times, or the zero time if it has neither.
func getEndTime(report v1alpha1.Report) time.Time {
	return timing.Latest(cmp.Or(report.TrainingEndTime, &metav1.Time{}).Time, cmp.Or(report.LastModifiedTime, &metav1.Time{}).Time)
}

func (s *jobStatus) isWarmPoolAvailable() bool {
	return getWarmPoolState(s.WarmPoolStatus) == poolAvailable
}

// getKeepAlive returns the job's keep-alive period as described in this reconcile, or else as last sent.
func (s *jobStatus) getKeepAlive() time.Duration {
	// An absent digest parses as 0.
	seconds, _ := strconv.ParseInt(cmp.Or(s.LastAppliedDigests, &v1alpha1.SpecDigests{}).Digests[fieldKeepAlive], 10, 32)
	return time.Duration(*cmp.Or(s.describedKeepAlive, &seconds)) * time.Second
}

// mayHaveUntrackedWarmPool reports whether an ended job with no stored pool status is still within its
// keep-alive period. Such a job is not polled, so its deletion describes it first.
func (s *jobStatus) mayHaveUntrackedWarmPool(now time.Time) bool {
	return s.hasEnded() && s.WarmPoolStatus == nil && s.TrainingStartTime != nil && now.Sub(getEndTime(s.Report)) < s.getKeepAlive()
}
