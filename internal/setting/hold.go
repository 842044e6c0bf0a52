package setting

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
)

// A Hold keeps rollouts for later.
type Hold struct {
	Reason string
	// Until is zero if the hold lasts until someone lifts it.
	Until time.Time
	// Complaint says what is amiss with it. It holds all the same.
	Complaint string
	// Fragile is whether kubectl has set it on an object that Flux applies. Flux removes such fields.
	Fragile bool
}

// InForce is false for no hold, and for one that has run out.
func (h *Hold) InForce(now time.Time) bool {
	return h != nil && (h.Until.IsZero() || now.Before(h.Until))
}

// Terms words the end and the reason, to follow a phrase such as "held".
func (h *Hold) Terms() (text string) {
	if !h.Until.IsZero() {
		text = " until " + h.Until.Format(time.RFC3339)
	}
	if h.Reason != "" {
		text += fmt.Sprintf(" (%q)", h.Reason)
	}
	return text
}

// HoldOf returns the object's hold, or nil. A key with a word for holding is one, unless it says no:
// a rollout that waits by mistake can be started, and one that has started cannot be taken back.
func HoldOf(object *metav1.ObjectMeta) *Hold {
	key, complaint := holdKey(object)
	until, ends := object.Annotations[api.HoldUntilAnnotation]
	_, saysNo := object.Annotations[api.HoldAnnotation]
	if key == "" && (saysNo || bare(until) == "") {
		return nil
	}
	h := &Hold{
		Reason:    fmt.Sprintf("%.200s", strings.TrimSpace(object.Annotations[api.HoldReasonAnnotation])),
		Complaint: complaint,
		Fragile:   AppliedByFlux(object) && setByKubectl(object, cmp.Or(key, api.HoldUntilAnnotation)),
	}
	if ends && bare(until) != "" {
		var err error
		if h.Until, err = ParseTime(until); err != nil {
			h.Complaint = Unreadable(api.HoldUntilAnnotation, until, err)
		}
	}
	return h
}

// holdKey finds the key that holds, or returns none.
func holdKey(object *metav1.ObjectMeta) (key, complaint string) {
	holds := func(text string) bool { held, err := ParseBool(text); return held || err != nil }
	if text, set := object.Annotations[api.HoldAnnotation]; set && holds(text) {
		if _, err := ParseBool(text); err != nil {
			complaint = Unreadable(api.HoldAnnotation, text, err)
		}
		return api.HoldAnnotation, complaint
	}
	for _, set := range []map[string]string{object.Labels, object.Annotations} {
		for _, key := range HoldKeys(set) {
			if looksLikeHold(key) && holds(set[key]) {
				return key, fmt.Sprintf("%.80q is taken for a hold: write it as the annotation %s", key, api.HoldAnnotation)
			}
		}
	}
	return "", ""
}

// HoldKeys lists the keys to remove in order to lift a hold.
func HoldKeys(set map[string]string) []string {
	return slices.DeleteFunc(api.Union(ownKeys(set), nil), func(key string) bool {
		return !looksLikeHold(key) && key != api.HoldReasonAnnotation && key != api.HoldUntilAnnotation
	})
}

func looksLikeHold(key string) bool {
	if key == api.HoldAnnotation {
		return true
	}
	hasHoldWord := hasWord(key, "hold", "holds", "held", "holding", "onhold", "holduntil", "holdreason",
		"freeze", "frozen", "pause", "paused", "suspend", "suspended")
	return hasHoldWord && !slices.Contains(userKeys(), key)
}

// FluxManager is the field manager whose edits Flux leaves in place.
const FluxManager = "flux-client-side-apply"

// AppliedByFlux reports whether a Flux Kustomization applies the object, and so removes what kubectl adds to it.
func AppliedByFlux(object *metav1.ObjectMeta) bool {
	return slices.ContainsFunc(object.ManagedFields, func(write metav1.ManagedFieldsEntry) bool {
		return write.Manager == "kustomize-controller"
	})
}

func setByKubectl(object *metav1.ObjectMeta, key string) (only bool) {
	for _, write := range object.ManagedFields {
		if api.Owns(write, key) {
			only = strings.HasPrefix(write.Manager, "kubectl")
			if !only {
				return false
			}
		}
	}
	return only
}
