package audit

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
)

// sourceFacts are all that an audit keeps of a ConfigMap or Secret.
type sourceFacts struct {
	api.Version
	// times has no more than the time of creation and the managers' entries.
	// The annotations are left out, since kubectl apply keeps a copy of the data there.
	times metav1.ObjectMeta
	// copyOf is zero unless it is a pinned copy.
	copyOf api.Ref
}

// AddSource takes in the metadata of a ConfigMap or Secret.
func (a *Audit) AddSource(kind api.SourceKind, meta *metav1.ObjectMeta) {
	ref := api.Ref{Namespace: meta.Namespace, Kind: kind, Name: meta.Name}
	s := &sourceFacts{
		Version: api.Version{UID: meta.UID, ResourceVersion: meta.ResourceVersion},
		times:   metav1.ObjectMeta{CreationTimestamp: meta.CreationTimestamp, ManagedFields: meta.ManagedFields},
	}
	if metav1.HasLabel(*meta, api.CopyLabel) {
		original, err := api.ParseRef(meta.Annotations[api.CopyOfAnnotation], meta.Namespace)
		if err == nil && original.Namespace == meta.Namespace {
			s.copyOf = original
		}
	}
	if s.copyOf == (api.Ref{}) && !a.selection.mayNeed(ref) {
		return
	}
	a.sources[ref] = s
	if s.copyOf == (api.Ref{}) && source.MayBeImmutable(meta) {
		a.holders[ref] = nil
	}
}

func (s *sourceFacts) created() api.Second { return api.SecondOf(s.times.CreationTimestamp.Time) }

func (s *sourceFacts) written(keys source.KeySet) api.Second {
	return api.SecondOf(source.KeysWritten(&s.times, keys))
}

// undated reports whether a write may have left no time. The API server
// stops keeping managedFields once a client has cleared them.
func (s *sourceFacts) undated() bool {
	lacksTime := func(write metav1.ManagedFieldsEntry) bool { return write.Time == nil }
	return len(s.times.ManagedFields) == 0 || slices.ContainsFunc(s.times.ManagedFields, lacksTime)
}

// copyName matches that of a pinned copy, which starts with as much of its source's name as fits.
var copyName = regexp.MustCompile(`^(.+)-[0-9a-f]{10}$`)

// original names the source that the pod has a pinned copy of under that name, if it has.
func (a *Audit) original(pod pods.Pod, named api.Ref) (api.Ref, bool) {
	if s, known := a.sources[named]; known {
		return s.copyOf, s.copyOf != api.Ref{}
	}

	// The copy has gone, or the caller may not list it.
	if pod.Pins == "" {
		return api.Ref{}, false
	}
	parts := copyName.FindStringSubmatch(named.Name)
	if parts == nil {
		return api.Ref{}, false
	}
	const longestStem = 240
	for _, pin := range pod.Pins.Parse().Sources {
		ref, err := api.ParseRef(pin.Ref, pod.Namespace)
		cutShort := len(parts[1]) > longestStem && strings.HasPrefix(ref.Name, parts[1])
		if err == nil && ref.Kind == named.Kind && (ref.Name == parts[1] || cutShort) {
			return ref, true
		}
	}
	return api.Ref{}, false
}
