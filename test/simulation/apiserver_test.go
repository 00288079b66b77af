package simulation

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const namespace = "ns"

// apiServer keeps every change, so that a watch can lag by any number of events. Stored objects are immutable.
type apiServer struct {
	objects  []storedObject
	history  []change
	uidCount int
	// writeCount counts the controllers' write requests.
	writeCount int
}

type storedObject struct {
	kind string
	client.Object
}

type change struct {
	storedObject
	deleted bool
}

func (a *apiServer) getVersion() string { return strconv.Itoa(len(a.history) + 1) }

func (a *apiServer) newUID() types.UID {
	a.uidCount++
	return types.UID("uid-" + strconv.Itoa(a.uidCount))
}

func findIndex(objects []storedObject, kind, name string) int {
	return slices.IndexFunc(objects, func(s storedObject) bool { return s.kind == kind && s.GetName() == name })
}

func (a *apiServer) get(kind, name string) client.Object {
	if i := findIndex(a.objects, kind, name); i >= 0 {
		return a.objects[i].Object
	}
	return nil
}

func (a *apiServer) put(kind string, object client.Object) {
	a.record(change{storedObject: storedObject{kind, object}})
}

func (a *apiServer) remove(kind string, object client.Object) {
	a.record(change{storedObject{kind, object.DeepCopyObject().(client.Object)}, true})
}

func (a *apiServer) record(c change) {
	a.history = append(a.history, c)
	c.SetResourceVersion(a.getVersion())
	a.objects = c.applyTo(a.objects)
}

func (c change) applyTo(objects []storedObject) []storedObject {
	if i := findIndex(objects, c.kind, c.GetName()); i >= 0 {
		objects = slices.Delete(objects, i, i+1)
	}
	if c.deleted {
		return objects
	}
	return append(objects, c.storedObject)
}
