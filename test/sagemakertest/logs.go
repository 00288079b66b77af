package sagemakertest

import (
	"strconv"
	"strings"
	"time"
)

// logPageSize is small, so that a reader has to paginate.
const logPageSize = 2

type logEvent struct {
	ID        string `json:"eventId"`
	Stream    string `json:"logStreamName"`
	Message   string `json:"message"`
	Timestamp int64  `json:"timestamp"`
}

// Print adds a line to the CloudWatch log of one of a job's hosts, such as algo-1.
func (s *Server) Print(job, host, line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logs = append(s.logs, logEvent{strconv.Itoa(len(s.logs)), job + "/" + host + "-1700000000", line, time.Now().UnixMilli()})
}

func (s *Server) filterLogs(r *request) (any, *Error) {
	if len(s.logs) == 0 || r.LogGroupName != "/aws/sagemaker/TrainingJobs" {
		return nil, &Error{Code: "ResourceNotFoundException", Message: "The specified log group does not exist."}
	}
	var page struct {
		Events    []logEvent `json:"events"`
		NextToken string     `json:"nextToken,omitempty"`
	}
	next, _ := strconv.Atoi(r.NextToken)
	for _, event := range s.logs[next:min(next+logPageSize, len(s.logs))] {
		if strings.HasPrefix(event.Stream, r.LogStreamNamePrefix) && event.Timestamp >= r.StartTime {
			page.Events = append(page.Events, event)
		}
	}
	if next+logPageSize < len(s.logs) {
		page.NextToken = strconv.Itoa(next + logPageSize)
	}
	return page, nil
}
