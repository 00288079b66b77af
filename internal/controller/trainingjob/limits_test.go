package trainingjob

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
)

// fillStrings sets every string under value to text, and gives every slice 100 elements.
func fillStrings(value reflect.Value, text string) {
	if !value.CanSet() {
		return
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString(text)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fillStrings(value.Elem(), text)
	case reflect.Struct:
		for _, field := range value.Fields() {
			fillStrings(field, text)
		}
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 100, 100))
		for i := range value.Len() {
			fillStrings(value.Index(i), text)
		}
	}
}

func TestTruncateReportBoundsEveryField(t *testing.T) {
	var report v1alpha1.Report
	fillStrings(reflect.ValueOf(&report).Elem(), strings.Repeat("é", 100_000))
	encoded, err := json.Marshal(truncateReport(report))
	if err != nil || len(encoded) > 72<<10 {
		t.Errorf("the truncated report has %d bytes, expected at most 72 KiB; error: %v", len(encoded), err)
	}
	if len(report.FinalMetrics[0].Name) != 200_000 {
		t.Error("truncateReport modified its argument")
	}
}

func TestTruncateText(t *testing.T) {
	for text, expected := range map[string]string{"": "", "12345678": "12345678", "123456789": "12345...", "ééééé": "éé..."} {
		if actual := truncateText(text, 8); actual != expected || !utf8.ValidString(actual) {
			t.Errorf("truncateText(%q, 8) = %q, expected %q", text, actual, expected)
		}
	}
}

func TestAddWarningDeduplicatesAndBounds(t *testing.T) {
	status := newJobStatus(v1alpha1.TrainingJobStatus{}, 0)
	for i := range 1000 {
		status.addWarning(fmt.Sprint(i/2, strings.Repeat("x", 5000)))
	}
	if warnings := status.Run.Warnings; len(warnings) != maxWarningCount || warnings[0] == warnings[1] || len(warnings[0]) > maxTextLength {
		t.Errorf("%d warnings of %d bytes, expected %d distinct ones of at most %d",
			len(warnings), len(warnings[0]), maxWarningCount, maxTextLength)
	}
}
