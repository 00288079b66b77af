package trainingjob

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/controller"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

// unservedTimeout is how long another controller has to write an attempt's first status.
const unservedTimeout = 20 * time.Second

// unservedReconciler runs in a controller that serves TrainJobs but not TrainingJobs. If no other
// controller acts on a TrainJob's attempt, it reports that in the attempt's status, which the TrainJob
// shows. It never calls AWS, and a controller that serves TrainingJobs later replaces that status.
type unservedReconciler struct {
	runtime     *ackruntime.Runtime
	errorEvents kube.StateStore[types.NamespacedName, controller.ErrorEvents]
}

func registerUnserved(mgr manager.Manager, informers *kube.Informers, runtime *ackruntime.Runtime) error {
	queue := kube.NewQueue[reconcile.Request]("unserved-trainingjobs")
	informers.Register(sagemakerjob.TrainingJob, func(change kube.Change) { queue.AddChanged(reconcile.Request{NamespacedName: change.Name}, change) })
	_, err := queue.Serve(mgr, "unserved-trainingjobs", &unservedReconciler{runtime: runtime})
	return err
}

// Reconcile implements reconcile.Reconciler.
func (r *unservedReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object := r.runtime.Cache.Get(sagemakerjob.TrainingJob.Kind, request.NamespacedName)
	if object == nil || !sagemakerjob.IsAttempt(object) || object.DeletionTimestamp != nil || ackruntime.DecodeStatus(object).Run != nil {
		r.errorEvents.Delete(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	if remaining := unservedTimeout - r.runtime.Clock.Since(object.CreationTimestamp.Time); remaining > 0 {
		return reconcile.Result{RequeueAfter: remaining}, nil
	}
	status, err := json.Marshal(v1alpha1.TrainingJobStatus{Run: &trainyard.Run{
		Phase: trainyard.Pending, Reason: reasonNoController,
		Message: "no Trainyard controller has acted on this TrainingJob, and the one that serves TrainJobs has no TrainingJob in --kinds; " +
			"add it there, or run a second controller with --kinds=TrainingJob",
	}})
	if err == nil {
		_, err = kube.ApplyStatus(ctx, r.runtime.Client, object, status, false)
	}
	if errors.Is(err, kube.ErrStale) {
		return reconcile.Result{}, nil
	}
	r.errorEvents.Get(request.NamespacedName, object).RecordError(ctx, r.runtime.Events, object, err)
	return reconcile.Result{}, err
}
