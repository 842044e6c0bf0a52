// Package source is the view of ConfigMaps and Secrets: what
// their metadata says, and which parts of them a pod consumes. It has the
// only code that reads their data.
package source

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
)

// A Producer is a controller that writes Secrets, and so decides their labels.
type Producer uint8

// The producers that restamp recognises.
const (
	NoProducer Producer = iota
	CertManager
	ExternalSecrets
	SealedSecrets
)

// Reloader's annotations on a source.
const (
	ReloaderMatch  = "reloader.stakater.com/match"
	ReloaderIgnore = "reloader.stakater.com/ignore"
)

// Meta is all that restamp keeps of a source's metadata.
type Meta struct {
	api.Version
	Watch api.Watch
	// Selected is whether the config selector matches, so that watches deliver it.
	Selected bool
	// Untouched is whether it shows no sign of a write since its creation.
	Untouched bool
	// Immutable may be true of a source that sets the field to false, unless the source has been read.
	Immutable bool
	// Match and Ignored are Reloader's annotations.
	Match, Ignored bool
	Producer       Producer
	// Written is when a manager of its data last wrote anything.
	Written time.Time
	// Consent lists the other namespaces that may include it.
	Consent []string
	// MaxRollouts is how many dependents may roll at once, or zero for any number.
	MaxRollouts int
	// Hold is nil if there is none.
	Hold *setting.Hold
	// Complaints are about its restamp.io keys.
	Complaints []string
}

// MetaOf reduces an object's metadata.
func MetaOf(object *metav1.ObjectMeta, selector labels.Selector) Meta {
	if metav1.HasLabel(*object, api.CopyLabel) {
		// A pinned copy is no source under any selector.
		return Meta{Version: api.Version{UID: object.UID, ResourceVersion: object.ResourceVersion}, Watch: api.Never}
	}
	m := Meta{
		Version:    api.Version{UID: object.UID, ResourceVersion: object.ResourceVersion},
		Watch:      api.Unwatched,
		Selected:   selector.Matches(labels.Set(object.Labels)),
		Untouched:  untouched(object),
		Immutable:  MayBeImmutable(object),
		Match:      object.Annotations[ReloaderMatch] == "true",
		Ignored:    object.Annotations[ReloaderIgnore] == "true",
		Producer:   producerOf(object),
		Written:    dataWritten(object),
		Hold:       setting.HoldOf(object),
		Complaints: setting.OnSource.StrayKeys(object.Labels, object.Annotations),
	}
	m.Complaints = append(m.Complaints, setting.Policy{Hold: m.Hold}.Complaints()...)
	allowed := setting.ParseList(strings.ToLower(object.Annotations[api.AllowNamespacesAnnotation]))
	allowed, complaint := setting.Limited(api.AllowNamespacesAnnotation, allowed)
	m.Consent = allowed
	if complaint != "" {
		m.Complaints = append(m.Complaints, complaint)
	}
	if m.Selected {
		m.Watch = api.Watched
	}
	if text, ok := object.Labels[api.WatchLabel]; ok {
		if wanted, err := setting.ParseBool(text); err != nil {
			m.Complaints = append(m.Complaints, setting.Unreadable(api.WatchLabel, text, err))
		} else if !wanted {
			m.Watch = api.Never
		}
	}
	if text, ok := object.Annotations[api.MaxRolloutsAnnotation]; ok {
		var err error
		if m.MaxRollouts, err = setting.ParseCount(text); err != nil {
			// Someone wanted care, so take the most.
			m.MaxRollouts = 1
			m.Complaints = append(m.Complaints, setting.Unreadable(api.MaxRolloutsAnnotation, text, err))
		}
	}
	return m
}

// Plain reports whether the version and the watch are all there is to know before a change.
func (m Meta) Plain() bool {
	return !m.Immutable && !m.Match && !m.Ignored && m.MaxRollouts == 0 && m.Hold == nil &&
		len(m.Consent) == 0 && len(m.Complaints) == 0
}

// Allows reports whether workloads of another namespace may depend on the source.
func (m Meta) Allows(namespace string) bool {
	return slices.Contains(m.Consent, "*") || slices.Contains(m.Consent, namespace)
}

func untouched(object *metav1.ObjectMeta) bool {
	writes := object.ManagedFields
	return len(writes) == 0 || len(writes) == 1 && !object.CreationTimestamp.Before(writes[0].Time)
}

func producerOf(object *metav1.ObjectMeta) Producer {
	ownedBy := func(kind string) bool {
		return slices.ContainsFunc(object.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return owner.Kind == kind
		})
	}
	switch {
	case object.Annotations["cert-manager.io/certificate-name"] != "":
		return CertManager
	case ownedBy("ExternalSecret"), object.Annotations["reconcile.external-secrets.io/data-hash"] != "":
		return ExternalSecrets
	case ownedBy("SealedSecret"):
		return SealedSecrets
	}
	return NoProducer
}
