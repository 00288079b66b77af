package cli

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobclient"
	"github.com/trainyard/trainyard/test/assert"
)

func TestListPrinterBuildRow(t *testing.T) {
	job := &jobclient.Job{
		Namespace: "ns", Name: "j", Kind: "TFJob", Phase: trainyard.Running, Message: "message", Backend: jobclient.BackendCluster,
		ReplicaCount: 3, Created: metav1.Unix(0, 0), Started: new(metav1.Unix(20, 0)),
	}
	for expected, s := range map[string]*session{
		"j TFJob Running - 3 0 40s 60s cluster":         {},
		"ns j TFJob Running - 3 0 40s 60s cluster":      {allNamespaces: true},
		"j TFJob Running - 3 0 40s 60s cluster message": {output: "wide"},
	} {
		var texts []string
		for _, cell := range (&listPrinter{session: s}).buildRow(formatListFields(job, time.Unix(60, 0))) {
			texts = append(texts, cell.Text)
		}
		assert.Equal(t, strings.Join(texts, " "), expected)
	}
}

func TestFormatRunTime(t *testing.T) {
	start, end := new(metav1.Unix(10, 0)), new(metav1.Unix(15, 0))
	for name, test := range map[string]struct {
		job      jobclient.Job
		expected string
	}{
		"not started": {jobclient.Job{}, ""},
		"suspended":   {jobclient.Job{Phase: trainyard.Suspended, Started: start}, ""},
		"running":     {jobclient.Job{Started: start}, "50s"},
		"ended":       {jobclient.Job{Started: start, Ended: end}, "5s"},
		"clock skew":  {jobclient.Job{Started: new(metav1.Unix(90, 0))}, "0s"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, formatRunTime(&test.job, time.Unix(60, 0)), test.expected) })
	}
}
