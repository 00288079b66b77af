package trainingjob

import (
	"slices"
	"strings"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
)

// Limits on a TrainingJob's status. The lengths are in bytes.
const (
	maxStateLength   = 64
	maxNameLength    = 256
	maxDetailsLength = 512
	maxTextLength    = 1024
	maxMetricCount   = 40
	maxRuleCount     = 20
	maxWarningCount  = 32
)

// truncateText returns at most maxLength bytes of text, ending in an ellipsis if it was longer.
func truncateText(text string, maxLength int) string {
	if len(text) <= maxLength {
		return text
	}
	return strings.ToValidUTF8(text[:maxLength-len("...")], "") + "..."
}

// truncateReport returns a copy of report in which every string and list is within its limit.
func truncateReport(report v1alpha1.Report) v1alpha1.Report {
	report = *report.DeepCopy()
	truncate := func(maxLength int, fields ...*string) {
		for _, field := range fields {
			*field = truncateText(*field, maxLength)
		}
	}
	truncate(maxStateLength, &report.TrainingJobStatus, &report.SecondaryStatus, &report.ProfilingStatus)
	truncate(maxTextLength, &report.FailureReason)
	if artifacts := report.ModelArtifacts; artifacts != nil {
		truncate(maxTextLength, &artifacts.S3ModelArtifacts)
	}
	if pool := report.WarmPoolStatus; pool != nil {
		truncate(maxStateLength, &pool.Status, &pool.ReusedByJob)
	}
	report.FinalMetrics = report.FinalMetrics[:min(len(report.FinalMetrics), maxMetricCount)]
	for i := range report.FinalMetrics {
		truncate(maxNameLength, &report.FinalMetrics[i].Name)
		truncate(maxStateLength, &report.FinalMetrics[i].Value)
	}
	for _, rules := range []*[]v1alpha1.RuleStatus{&report.DebugRuleEvaluationStatuses, &report.ProfilerRuleEvaluationStatuses} {
		*rules = (*rules)[:min(len(*rules), maxRuleCount)]
		for i := range *rules {
			rule := &(*rules)[i]
			truncate(maxStateLength, &rule.RuleEvaluationStatus)
			truncate(maxNameLength, &rule.RuleConfigurationName, &rule.RuleEvaluationJobARN)
			truncate(maxDetailsLength, &rule.StatusDetails)
		}
	}
	return report
}

// addWarning appends to status.run.warnings, unless the list is full or already has the warning.
func (s *jobStatus) addWarning(warning string) {
	warning = diagnosis.TruncateMessage(warning)
	if len(s.Run.Warnings) < maxWarningCount && !slices.Contains(s.Run.Warnings, warning) {
		s.Run.Warnings = append(s.Run.Warnings, warning)
	}
}
