package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// These bound the cost of asking where restamp is down, or not installed.
const (
	maxUnanswered = 3
	askTimeout    = 10 * time.Second
)

// A candidate is a workload through which the caller may reach a webhook.
type candidate struct {
	kind *workload.Kind
	*metav1.ObjectMeta
}

// askWebhooks learns the settings of the installations that serve the home namespace, from dry-run writes of its
// workloads. One answer holds for all the workloads that the installation's selector matches.
func (r *Reader) askWebhooks(ctx context.Context, parse ArgsParser) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	// An installation may bring kinds of its own.
	defer r.RefreshKinds()

	unanswered := 0
	for _, c := range r.candidates(ctx) {
		if r.covered(ctx, c) {
			continue
		}
		answers := r.askForSettings(ctx, c)
		for _, instance := range slices.Sorted(maps.Keys(answers)) {
			r.learn(instance, answers[instance], parse)
		}
		if !r.covered(ctx, c) {
			unanswered++
		}
		if unanswered == maxUnanswered {
			return
		}
	}
}

// candidates lists the workloads that the caller may patch.
// Those with a record come first, since an installation has served them.
func (r *Reader) candidates(ctx context.Context) []candidate {
	var recorded, others []candidate
	for _, kind := range r.Kinds() {
		if r.Locate(ctx, kind) != nil || !r.mayPatch(ctx, kind) {
			continue
		}
		// A kind that cannot be listed has no candidate.
		listed, _ := r.ListMeta(ctx, Listing{Resource: kind.Resource(), Namespace: r.Home})
		for _, meta := range listed {
			if metav1.HasAnnotation(*meta, api.RecordAnnotation) {
				recorded = append(recorded, candidate{kind, meta})
			} else {
				others = append(others, candidate{kind, meta})
			}
		}
	}
	return append(recorded, others...)
}

// mayPatch asks first, so that someone who may only read leaves no refused write in the audit log.
func (r *Reader) mayPatch(ctx context.Context, kind *workload.Kind) bool {
	question := &authorizationv1.SelfSubjectAccessReview{}
	question.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Namespace: r.Home,
		Verb:      "patch",
		Group:     kind.Group,
		Resource:  kind.Resource().Resource,
	}
	review, err := r.Kube.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed
}

// covered reports whether the candidate is in the scope of a known installation.
func (r *Reader) covered(ctx context.Context, c candidate) bool {
	return slices.ContainsFunc(r.Installations.Known, func(i *inspect.Installation) bool {
		return i.Covers(c.Labels) && r.Serves(ctx, i, r.Home)
	})
}

// askForSettings returns the answer of each instance. There is none if the dry run fails.
func (r *Reader) askForSettings(ctx context.Context, c candidate) map[string]string {
	// The label has the API server call the webhook even for a workload that has not opted in.
	patch := MetadataPatch{Labels: Edits{api.EnabledLabel: new("true")}, Annotations: Edits{}}
	for key := range c.Annotations {
		// What someone has stored under such a key must not pass for an answer.
		if strings.HasPrefix(key, api.SettingsPrefix) {
			patch.Annotations[key] = nil
		}
	}
	options := metav1.PatchOptions{FieldManager: api.SettingsManager, DryRun: []string{metav1.DryRunAll}}
	workloads := r.Metadata.Resource(c.kind.Resource()).Namespace(c.Namespace)
	admitted, err := workloads.Patch(ctx, c.Name, types.MergePatchType, patch.JSON(), options)
	if err != nil {
		return nil
	}

	answers := map[string]string{}
	for key, answer := range admitted.Annotations {
		if instance, found := strings.CutPrefix(key, api.SettingsPrefix); found {
			answers[instance] = answer
		}
	}
	return answers
}

// learn adds the installation that has answered, unless it is known.
func (r *Reader) learn(instance, answer string, parse ArgsParser) {
	if slices.ContainsFunc(r.Installations.Known, func(i *inspect.Installation) bool { return i.Instance == instance }) {
		return
	}
	var args []string
	if err := json.Unmarshal([]byte(answer), &args); err != nil {
		r.noteUnreadable(instance, err)
		return
	}
	settings, err := parse(args)
	if err != nil {
		r.noteUnreadable(instance, err)
		return
	}
	// That it has answered proves that it serves this namespace. It does not tell of any other.
	settings.Scope.Namespaces = []string{r.Home}
	r.Installations.Known = append(r.Installations.Known, &inspect.Installation{Settings: settings})
}
