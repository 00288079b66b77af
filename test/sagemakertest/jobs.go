package sagemakertest

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Job is a training job.
type Job struct {
	Name, ARN string
	// Fields holds the request that created it, and any other fields that Describe returns.
	Fields                  map[string]any
	Tags                    map[string]string
	Status, SecondaryStatus string
	WarmPool                string
	Created, Modified       time.Time
	// WarmPoolLag is how long after the job's end its warm pool is omitted from responses.
	WarmPoolLag time.Duration
}

func buildARNPrefix(region, account string) string {
	return "arn:aws:sagemaker:" + region + ":" + account + ":training-job/"
}

// Seed adds a job that someone else created, in us-west-2.
func (s *Server) Seed(name, status string, created time.Time, tags map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	job := &Job{Name: name, ARN: buildARNPrefix("us-west-2", Account) + name, Tags: maps.Clone(tags), Created: created, Fields: map[string]any{
		"RoleArn":                "arn:aws:iam::" + Account + ":role/seeded",
		"OutputDataConfig":       map[string]any{"S3OutputPath": "s3://seeded/out"},
		"AlgorithmSpecification": map[string]any{"TrainingImage": "seeded", "TrainingInputMode": "File"},
	}}
	job.Enter(status, strings.Replace(status, "InProgress", "Training", 1))
	job.Modified = created
	s.add(job)
}

func (s *Server) add(job *Job) {
	index, _ := slices.BinarySearchFunc(s.jobs, job.Created.Add(1), func(j *Job, t time.Time) int { return j.Created.Compare(t) })
	s.jobs, s.byARN[job.ARN] = slices.Insert(s.jobs, index, job), job
}

// Jobs returns a copy of every job, oldest first.
func (s *Server) Jobs() (jobs []Job) {
	s.Change("", func(job *Job) {
		copied := *job
		copied.Fields, copied.Tags = maps.Clone(job.Fields), maps.Clone(job.Tags)
		jobs = append(jobs, copied)
	})
	return jobs
}

// Change calls change for the job with this name, or for every job if name is empty.
func (s *Server) Change(name string, change func(*Job)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, job := range s.jobs {
		if name == "" || job.Name == name {
			job.finishStopping()
			change(job)
		}
	}
}

// Delete removes a job, as DeleteTrainingJob does.
func (s *Server) Delete(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = slices.DeleteFunc(s.jobs, func(job *Job) bool { return job.Name == name })
	maps.DeleteFunc(s.byARN, func(_ string, job *Job) bool { return job.Name == name })
}

// Enter sets the job's status, and for a final status, its results.
func (j *Job) Enter(status, secondaryStatus string) {
	j.Status, j.SecondaryStatus, j.Modified = status, secondaryStatus, time.Now()
	if status == "InProgress" || status == "Stopping" {
		return
	}
	j.Fields["TrainingStartTime"], j.Fields["TrainingEndTime"], j.Fields["BillableTimeInSeconds"] = toEpochSeconds(j.Created), toEpochSeconds(j.Modified), 60
	if status == "Completed" {
		j.Fields["ModelArtifacts"] = map[string]any{"S3ModelArtifacts": "s3://models/" + j.Name + "/model.tar.gz"}
	}
	if j.WarmPool == "InUse" {
		j.WarmPool = "Available"
	}
}

// Complete is a change for Server.Change.
func Complete(job *Job) { job.Enter("Completed", "Completed") }

// Train is a change for Server.Change.
func Train(job *Job) { job.Enter("InProgress", "Training") }

// Fail returns a change for Server.Change.
func Fail(reason string) func(*Job) {
	return func(job *Job) {
		job.Enter("Failed", "Failed")
		job.Fields["FailureReason"] = reason
	}
}

// finishStopping moves a job to Stopped after it has been Stopping for 500 ms.
func (j *Job) finishStopping() {
	if j.Status == "Stopping" && time.Since(j.Modified) > 500*time.Millisecond {
		j.Enter("Stopped", "Stopped")
	}
}

func (j *Job) isWarmPoolHidden() bool {
	return j.Status != "InProgress" && j.Status != "Stopping" && time.Since(j.Modified) < j.WarmPoolLag
}

func toEpochSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

func (j *Job) summarize() map[string]any {
	j.finishStopping()
	summary := map[string]any{
		"TrainingJobName": j.Name, "TrainingJobArn": j.ARN, "TrainingJobStatus": j.Status, "SecondaryStatus": j.SecondaryStatus,
		"CreationTime": toEpochSeconds(j.Created), "LastModifiedTime": toEpochSeconds(j.Modified),
	}
	if j.WarmPool != "" && !j.isWarmPoolHidden() {
		summary["WarmPoolStatus"] = map[string]any{"Status": j.WarmPool}
	}
	return summary
}

// describe adds defaults that the request omitted, as SageMaker does.
func (j *Job) describe() map[string]any {
	description := map[string]any{"EnableNetworkIsolation": false, "EnableManagedSpotTraining": false, "InputDataConfig": []any{}}
	summary := j.summarize()
	maps.Copy(description, j.Fields)
	maps.Copy(description, summary)
	return description
}

func (j *Job) listTags() (list []tag) {
	for _, key := range slices.Sorted(maps.Keys(j.Tags)) {
		list = append(list, tag{key, j.Tags[key]})
	}
	return list
}
