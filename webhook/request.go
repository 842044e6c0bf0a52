package webhook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/workload"
)

// A request is a write to a workload.
type request struct {
	incoming *workload.Object
	// stored is nil for a create.
	stored       *workload.Object
	sameTemplate bool
	fromWatcher  bool
	// manager is empty unless the client names one.
	manager string
	// reapplied is whether the manager that applies the containers writes again.
	reapplied bool
	// checks is whether the request only asks how the workload stands,
	// and rolls whether it asks for the rollout that waits.
	checks, rolls bool
	// restored are the operations that lead from the client's object to incoming.
	restored []jsonpatch.Operation
	// undo is the revision that the write brings back, or nil. findUndo sets it.
	undo *rollout.Revision
}

func parse(kinds []*workload.Kind, req *admissionv1.AdmissionRequest) (*request, error) {
	i := slices.IndexFunc(kinds, func(kind *workload.Kind) bool { return kind.Is(req.Kind.Group, req.Kind.Kind) })
	if i < 0 || req.SubResource != "" || req.Operation != admissionv1.Create && req.Operation != admissionv1.Update {
		const format = "the webhook configuration sends %s of %s, which restamp does not handle"
		return nil, fmt.Errorf(format, req.Operation, req.Resource.Resource)
	}

	var err error
	r := &request{}
	if r.incoming, err = kinds[i].Unmarshal(req.Object.Raw); err != nil {
		return nil, fmt.Errorf("decoding the workload: %w", err)
	}
	r.incoming.Metadata.Namespace = req.Namespace
	if req.Operation == admissionv1.Create {
		return r, nil
	}

	if r.stored, err = kinds[i].Unmarshal(req.OldObject.Raw); err != nil {
		return nil, fmt.Errorf("decoding the stored workload: %w", err)
	}
	r.sameTemplate = r.stored.TemplateSum() == r.incoming.TemplateSum()
	var options metav1.UpdateOptions
	r.fromWatcher = json.Unmarshal(req.Options.Raw, &options) == nil && options.FieldManager == api.FieldManager
	r.reapplied = r.stored.AppliedBy(options.FieldManager)
	r.checks = options.FieldManager == api.CheckManager && ptr.Deref(req.DryRun, false)
	r.manager = options.FieldManager
	r.rolls = options.FieldManager == api.RollManager
	r.restored = r.keepOptIn()
	return r, nil
}

// hasWatchersStamp reports whether the write's own stamp is the one to keep. A rollout has
// fresh digests, even if another webhook has changed the template in the same write.
func (r *request) hasWatchersStamp() bool {
	return r.fromWatcher && (r.sameTemplate || r.incoming.Stamp().Hash != r.stored.Stamp().Hash)
}

// base has the stamp to build on. A create has only what it brings: an earlier
// call's work, or that of the cluster it was backed up from.
func (r *request) base() *workload.Object { return cmp.Or(r.stored, r.incoming) }

// fallback is the stamp when there is nothing new to say.
func (r *request) fallback() stamp {
	if r.undo != nil {
		return r.undoneStamp()
	}
	kept := stampOf(r.base())
	if r.incoming.LacksTemplate() {
		// There is nowhere to put it.
		kept.Hash, kept.Pins = "", ""
	}
	if !r.sameTemplate {
		// The cause is that of an earlier revision.
		kept.cause = ""
	}
	return kept
}

// starts reports whether the record has to say that the pods have yet to come up.
func (r *request) starts(occasion decide.Occasion, view *workload.View) bool {
	switch {
	case view.Kind.RemembersCompletion():
		return false
	case r.stored == nil:
		return true
	case occasion == decide.Start && !view.Kind.IsStatefulSet():
		// A StatefulSet's two revisions show that a later template has yet to come up.
		return true
	default:
		// The incoming object has whatever status the client sent.
		stored, _ := r.stored.View(workload.Terms{}) // One that cannot be read still has its status.
		return rollout.Starting(stored)
	}
}
