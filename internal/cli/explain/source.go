package explain

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// previewEdit says what an edit of the source would do now, to each workload that consumes it.
func (o *Options) previewEdit(ctx context.Context, source cluster.Target) error {
	object, readErr := o.reader.Meta(ctx, source)
	edit := inspect.Edit{Source: source.Ref(), Presence: inspect.Present, Object: object, Now: o.reader.Now}
	switch {
	case apierrors.IsNotFound(readErr):
		edit.Presence = inspect.Missing
	case readErr != nil:
		edit.Presence = inspect.PresenceUnknown
		o.reader.Unchecked.Addf("its hold, its limit and its dependents in other namespaces: %s", cluster.Why(readErr))
	}

	consumers, err := o.consumers(ctx, edit)
	if err != nil {
		return err
	}
	if edit.Presence == inspect.Missing && len(consumers) == 0 {
		// Nothing has that name or refers to it, so it is a typo.
		return readErr
	}
	o.reader.NoteOtherConsumers(source)
	preview := edit.Preview(consumers)
	preview.Unchecked = o.reader.Unchecked.Notes()
	return o.printer.Preview(preview)
}

// consumers looks in every namespace if the source consents to others, and the caller may.
func (o *Options) consumers(ctx context.Context, edit inspect.Edit) ([]inspect.Consumer, error) {
	if edit.ReachesOtherNamespaces() {
		consumers, err := o.consumersIn(ctx, metav1.NamespaceAll, edit)
		if !apierrors.IsForbidden(err) {
			return consumers, err
		}
		o.reader.Unchecked.Addf("its dependents in other namespaces: %s", cluster.Why(err))
	}
	return o.consumersIn(ctx, edit.Source.Namespace, edit)
}

func (o *Options) consumersIn(ctx context.Context, namespace string, edit inspect.Edit) ([]inspect.Consumer, error) {
	var consumers []inspect.Consumer
	err := o.reader.EachWorkload(ctx, namespace, func(object *workload.Object) {
		standing := o.reader.Standing(ctx, object)
		o.reader.NoteIgnoredKinds(standing)
		if len(standing.UsesOf(edit.Source)) > 0 {
			consumers = append(consumers, edit.Consumers(standing, o.reader.Describe(ctx, standing))...)
		}
	})
	return consumers, err
}
