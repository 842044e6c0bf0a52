package pin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/source"
)

var errContentLost = errors.New("it has changed since this revision was made, and no copy has the earlier content")

// ensure returns nil once the copy exists, with the content that the pin stands for.
func (p *Pinner) ensure(ctx context.Context, of *origin, c Copy, mayCreate bool) error {
	if !p.Pinning.Allows(c.Ref.Kind) {
		return fmt.Errorf("pinning %s is switched off", c.Ref.Kind.Resource())
	}
	if err := p.copying.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.copying.Release(1)

	_, err := p.readCopy(ctx, of, c, c.Ref.Name)
	switch {
	case !apierrors.IsNotFound(err):
		return err
	case !mayCreate:
		return errors.New("it has no copy, and none is made in a dry run or for a revision that wants no pod")
	}

	data, err := p.content(ctx, of, c)
	if err != nil {
		return err
	}
	err = data.CreateCopy(ctx, p.Client, c.Ref.Kind, metav1.ObjectMeta{
		Namespace:   c.Ref.Namespace,
		Name:        c.Ref.Name,
		Labels:      map[string]string{api.CopyLabel: of.lineage(c.Pin)},
		Annotations: map[string]string{api.CopyOfAnnotation: c.Pin.Ref},
		// Kubernetes deletes the copy with its revision, so restamp needs no right to.
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: appsv1.SchemeGroupVersion.String(), Kind: of.Kind, Name: of.Name, UID: of.UID,
		}},
	})
	if apierrors.IsAlreadyExists(err) {
		// Most likely another pod has made it.
		_, err = p.readCopy(ctx, of, c, c.Ref.Name)
		return err
	}
	if err != nil {
		// A policy's refusal may quote the values, and this ends up on the pod.
		return fmt.Errorf("creating its copy failed: %s", describeRefusal(err))
	}
	return nil
}

func describeRefusal(err error) string {
	switch reason := apierrors.ReasonForError(err); reason {
	case metav1.StatusReasonForbidden:
		return "restamp lacks the right, a quota is full, or a policy forbids it"
	case metav1.StatusReasonUnknown:
		return "the API server did not accept it, or did not answer"
	default:
		return "the API server answered " + string(reason)
	}
}

// readCopy returns the data of the named object, provided that it is a true copy. Anyone may have taken the name.
func (p *Pinner) readCopy(ctx context.Context, of *origin, c Copy, name string) (source.Data, error) {
	ref := api.Ref{Namespace: c.Ref.Namespace, Kind: c.Ref.Kind, Name: name}
	meta, data, err := source.Get(ctx, p.Client, ref)
	if err != nil {
		return source.Data{}, err
	}
	genuine := p.hasDigest(c, data)
	if !genuine && meta.Labels[api.CopyLabel] == of.lineage(c.Pin) && c.Use.Lacks(data) == "" {
		// Without the key that made the digest, the label is all there is to go by.
		if genuine, err = p.keyIsLost(ctx, of, c.Pin); err != nil {
			return source.Data{}, err
		}
	}
	if !genuine || !data.Immutable || meta.DeletionTimestamp != nil {
		return source.Data{}, fmt.Errorf("%s is in the way of its copy", ref.From(ref.Namespace))
	}
	return data, nil
}

func (p *Pinner) hasDigest(c Copy, data source.Data) bool {
	key := p.Key()
	if key == nil {
		return false
	}
	content := c.Use.Content(key.Key, c.Use.Ref, data)
	return content.Digest == c.Pin.Digest && content.Lacks == ""
}

// keyIsLost reports whether an earlier key made the pin. After an undo, later revisions carry such a pin over.
func (p *Pinner) keyIsLost(ctx context.Context, of *origin, pin api.Pin) (bool, error) {
	key := p.Key()
	if key == nil {
		return false, errors.New("the digest key is not loaded yet")
	}
	hasItFromOtherKey := func(r *revision.Revision) bool {
		pins := pinsOf(r)
		return pins.Key != key.ID() && slices.Contains(pins.Sources, pin)
	}
	lost := hasItFromOtherKey(of.Revision)
	if lost {
		return true, nil
	}
	owner := revision.Owner{Kind: of.owner.Kind, Namespace: of.Namespace, UID: of.owner.Metadata.UID}
	err := revision.Each(ctx, p.Client, owner, func(r *revision.Revision) { lost = lost || hasItFromOtherKey(r) })
	return lost, err
}

// content is the live source if that still has the pin's digest, and else another revision's copy of the same pin.
func (p *Pinner) content(ctx context.Context, of *origin, c Copy) (source.Data, error) {
	_, live, err := source.Get(ctx, p.Client, c.Use.Ref)
	if err != nil && !apierrors.IsNotFound(err) {
		return source.Data{}, err
	}
	if err == nil && p.hasDigest(c, live) {
		return live.Only(c.Use.Selection), nil
	}

	others, err := copiesOf(ctx, p.Metadata, c.Use.Ref, c.Pin)
	if err != nil {
		return source.Data{}, err
	}
	for _, name := range others {
		if data, err := p.readCopy(ctx, of, c, name); err == nil {
			return data, nil
		}
	}
	return source.Data{}, errContentLost
}
