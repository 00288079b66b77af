package ackruntime

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

// Claims records which TrainingJob controls each job, so that no job is controlled by two.
type Claims struct {
	mu sync.Mutex
	// ownerByARN also holds the adoptions that are granted but not yet stored. Its keys are in lower case.
	ownerByARN  map[string]types.NamespacedName
	arnByOwner  map[types.NamespacedName]string
	objectByUID map[types.UID]types.NamespacedName
	// creators holds the objects that have stored a job's name but not its ARN. The job's tags may not be visible yet.
	creators map[regionalName]types.NamespacedName
}

type regionalName struct{ region, jobName string }

func newClaims() *Claims {
	return &Claims{
		ownerByARN: map[string]types.NamespacedName{}, arnByOwner: map[types.NamespacedName]string{},
		objectByUID: map[types.UID]types.NamespacedName{}, creators: map[regionalName]types.NamespacedName{},
	}
}

// DecodeStatus returns the status of a TrainingJob, which is empty if it has none.
func DecodeStatus(object *kube.Object) (status v1alpha1.TrainingJobStatus) {
	_ = json.Unmarshal(object.Status, &status) // The reconciler reports a status that cannot be decoded.
	return status
}

// HandleChange updates the claims from a watch event of a TrainingJob.
func (c *Claims) HandleChange(change kube.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if before := change.Before; before != nil {
		status := DecodeStatus(before)
		if name := (regionalName{status.Region, status.TrainingJobName}); c.creators[name] == change.Name {
			delete(c.creators, name)
		}
		if change.After == nil || change.After.UID != before.UID {
			delete(c.objectByUID, before.UID)
			c.releaseLocked(change.Name)
		}
	}
	if change.After == nil {
		return
	}
	c.objectByUID[change.After.UID] = change.Name
	switch status := DecodeStatus(change.After); {
	case status.ReadOnly || status.Run != nil && status.Run.Phase.Final() && status.ACKResourceMetadata == nil:
		c.releaseLocked(change.Name)
	case status.ACKResourceMetadata == nil:
		if status.TrainingJobName != "" {
			c.creators[regionalName{status.Region, status.TrainingJobName}] = change.Name
		}
	// After a name conflict, ACK stored the ARN of another object's job, but added no finalizer.
	case status.Run != nil || slices.Contains(change.After.Finalizers, v1alpha1.Finalizer):
		c.claimARNLocked(status.ACKResourceMetadata.ARN, change.Name)
	}
}

// claim assigns job to object, unless another object controls it. It returns the resulting owner.
func (c *Claims) claim(job *awsapi.Job, region string, object types.NamespacedName) types.NamespacedName {
	c.mu.Lock()
	defer c.mu.Unlock()
	if creator, found := c.objectByUID[types.UID(job.Tags[sagemakerjob.TagUID])]; found {
		return creator
	}
	if creator, found := c.creators[regionalName{region, job.Spec.TrainingJobName}]; found && creator != object && len(job.Tags) == 0 {
		return creator
	}
	return c.claimARNLocked(job.ARN, object)
}

func (c *Claims) claimARNLocked(jobARN string, object types.NamespacedName) types.NamespacedName {
	jobARN = strings.ToLower(jobARN)
	if _, isClaimed := c.ownerByARN[jobARN]; !isClaimed {
		c.releaseLocked(object)
		c.ownerByARN[jobARN], c.arnByOwner[object] = object, jobARN
	}
	return c.ownerByARN[jobARN]
}

// Release removes the claim of object, after an adoption that was granted and then not carried out.
func (c *Claims) Release(object types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.releaseLocked(object)
}

func (c *Claims) releaseLocked(object types.NamespacedName) {
	delete(c.ownerByARN, c.arnByOwner[object])
	delete(c.arnByOwner, object)
}
