// Package csi reads what the Secrets Store CSI driver reports: for each pod, the versions of the objects
// that it has mounted from a SecretProviderClass. It never sees their values.
package csi

import (
	"crypto/sha256"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/source"
)

// Statuses is where the API serves them.
func Statuses() schema.GroupVersionResource {
	return api.SecretProviderClass.API().GroupVersion().WithResource("secretproviderclasspodstatuses")
}

// A Status is the part of a SecretProviderClassPodStatus that restamp looks at.
type Status struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   struct {
		Pod     string `json:"podName"`
		Class   string `json:"secretProviderClassName"`
		Objects []struct {
			ID      string `json:"id"`
			Version string `json:"version"`
		} `json:"objects"`
	} `json:"status"`
}

// Meta returns the metadata.
func (s *Status) Meta() *metav1.ObjectMeta { return &s.Metadata }

// Class names the SecretProviderClass.
func (s *Status) Class() api.Ref {
	return api.Ref{Namespace: s.Metadata.Namespace, Kind: api.SecretProviderClass, Name: s.Status.Class}
}

// versions stands for those of all objects. It has no key, and so never leaves memory.
type versions [sha256.Size]byte

// A Report is all that restamp keeps of a status.
type Report struct {
	pod        types.UID
	first, now versions
	late       bool
	// unknown counts the objects whose version is empty.
	unknown int
}

// Report reduces a status that is seen for the first time.
// The CRD has no status subresource, so each write raises the generation.
func (s *Status) Report() Report {
	objects := make([]string, len(s.Status.Objects))
	unknown := 0
	for i, object := range s.Status.Objects {
		if object.Version == "" {
			unknown++
		}
		objects[i] = fmt.Sprintf("%q=%q", object.ID, object.Version)
	}
	slices.Sort(objects)
	sum := sha256.Sum256(fmt.Append(nil, objects))
	r := Report{first: sum, now: sum, unknown: unknown}
	// With no version at all, there is nothing to tell from the recorded ones.
	r.late = s.Metadata.Generation > 1 && (unknown == 0 || unknown < len(objects))
	if owners := s.Metadata.OwnerReferences; len(owners) > 0 {
		r.pod = owners[0].UID
	}
	return r
}

// Then is the report after a later sight of the same status. With unbroken set, no write between the two was missed.
func (r Report) Then(next Report, unbroken bool) Report {
	switch {
	case next.pod != r.pod:
		// A StatefulSet's new pod has the old one's name, and so takes its status over.
		next.late = next.late && !unbroken
	case next.unknown > r.unknown:
		// An empty version is unknown, and no rotation.
		return r
	case next.unknown < r.unknown:
		// Neither is the first word of a version. A rotation that was known before stays so.
		next.late = false
		if r.first != r.now {
			next.first = r.first
		}
	default:
		next.first, next.late = r.first, r.late
	}
	return next
}

// mountsOf digests the reports, and gives each distinct result once.
func mountsOf(reports []Report, key *digest.Key, class api.Ref) (mounts []source.Mount) {
	digestOf := func(v versions) api.Digest {
		const name = "versions"
		return key.Content(class, []string{name}, map[string][]byte{name: v[:]})
	}
	seen := sets.New[Report]()
	for _, r := range reports {
		r.pod = ""
		if !seen.Has(r) {
			seen.Insert(r)
			mounts = append(mounts, source.Mount{First: digestOf(r.first), Now: digestOf(r.now), Late: r.late})
		}
	}
	return mounts
}
