// Package kube holds what all our reconcilers need of the API server: watches on kinds that may
// come and go, guarded status writes, and Events.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// FieldManager owns every field that Trainyard writes.
const FieldManager = "trainyard"

// NewApplyOptions is the options of a server-side apply. The server refuses unknown fields in any case, so
// validation would only have it parse the body twice, in search of duplicate keys.
func NewApplyOptions() *client.PatchOptions {
	return &client.PatchOptions{FieldManager: FieldManager, Force: new(true), FieldValidation: metav1.FieldValidationIgnore}
}

// unprintableInYAML matches what JSON allows in a string and YAML does not, or reads as a line break.
var unprintableInYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]`)

// NewApplyPatch makes a server-side apply patch of JSON. The API server parses it as YAML.
func NewApplyPatch(body []byte) client.Patch {
	return client.RawPatch(types.ApplyPatchType, unprintableInYAML.ReplaceAllFunc(body, func(character []byte) []byte {
		codePoint, _ := utf8.DecodeRune(character)
		return fmt.Appendf(nil, `\u%04x`, codePoint)
	}))
}

// ErrStale ends a reconcile that worked from an outdated object. The newer version's event starts another.
var ErrStale = errors.New("the object has changed")

// ConvertToStale turns the errors that mean so into ErrStale.
func ConvertToStale(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ErrStale
	}
	return err
}

// IsOlderVersion reports whether one version of a resource came before another.
func IsOlderVersion(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}

// NewReference returns the metadata that names exactly this version of an object.
func NewReference(object *Object) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: object.TypeMeta,
		Namespace: object.Namespace, Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion}
}

// ApplyStatus writes a status, on condition that the object is still the version it was decided
// from. It returns the object as it then is. An inherited status is one that we have not written yet.
func ApplyStatus(ctx context.Context, c client.Client, object *Object, status json.RawMessage, inherited bool) (*Object, error) {
	written := NewReference(object)
	if inherited && object.Status != nil {
		version, err := takeOverStatus(ctx, c, object)
		if err != nil {
			return nil, ConvertToStale(err)
		}
		written.ResourceVersion = version
	}
	body, err := json.Marshal(Object{TypeMeta: written.TypeMeta, ObjectMeta: written.ObjectMeta, Status: status})
	if err != nil {
		return nil, err
	}
	if err := c.Status().Patch(ctx, written, NewApplyPatch(body), &client.SubResourcePatchOptions{PatchOptions: *NewApplyOptions()}); err != nil {
		if strings.Contains(err.Error(), "field not declared in schema") {
			err = fmt.Errorf("the CRD is older than this controller; apply the output of trainyard crds: %w", err)
		}
		return nil, ConvertToStale(fmt.Errorf("writing status: %w", err))
	}
	updated := *object
	updated.ResourceVersion, updated.Status = written.ResourceVersion, status
	return &updated, nil
}

// takeOverStatus makes us the owner of what another operator wrote. Otherwise its stale values
// would outlive our applies.
func takeOverStatus(ctx context.Context, c client.Client, object *Object) (version string, err error) {
	live := NewReference(object)
	if err := c.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
		return "", err
	}
	if live.ResourceVersion != object.ResourceVersion {
		return "", ErrStale
	}
	managers := sets.New[string]()
	for _, entry := range live.ManagedFields {
		managers.Insert(entry.Manager)
	}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, managers, FieldManager, csaupgrade.Subresource("status"))
	if patch != nil {
		err = c.Patch(ctx, live, client.RawPatch(types.JSONPatchType, patch))
	}
	return live.ResourceVersion, err
}

// CheckResourceVersion returns ErrStale unless this is the object's latest version.
func CheckResourceVersion(ctx context.Context, c client.Client, object *Object) error {
	live := NewReference(object)
	if err := c.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
		return ConvertToStale(err)
	}
	if live.ResourceVersion != object.ResourceVersion {
		return ErrStale
	}
	return nil
}

// Delete deletes exactly this version of an object.
func Delete(ctx context.Context, c client.Client, object *Object) error {
	return ConvertToStale(c.Delete(ctx, NewReference(object), client.PropagationPolicy(metav1.DeletePropagationBackground),
		client.Preconditions{UID: &object.UID, ResourceVersion: &object.ResourceVersion}))
}
