// Package pin ties config to a workload's revision. The pod template keeps the user's names and lists
// the digests. Each pod is pointed at immutable copies of that content, which its revision owns.
package pin

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/source"
)

// A Copy is where a revision keeps its content of one use. It exists once the revision has had a pod.
type Copy struct {
	Use source.Use
	Pin api.Pin
	// Ref names the copy. That takes no key, so a lost key loses no copy.
	Ref api.Ref
}

func pinsOf(r *revision.Revision) api.PinList {
	return api.Pins(r.Template.Annotations[api.PinsAnnotation]).Parse()
}

// Copies lists one for each of the revision's pins.
func Copies(r *revision.Revision) (copies []Copy) {
	pins := pinsOf(r)
	for _, use := range source.UsesOf(r.Namespace, &r.Template.Spec) {
		if pin, pinned := pins.Find(use.Entry(r.Namespace)); pinned && len(copies) < source.MaxUses {
			ref := api.Ref{Namespace: r.Namespace, Kind: use.Kind, Name: copyName(use.Name, r.UID, pin)}
			copies = append(copies, Copy{Use: use, Pin: pin, Ref: ref})
		}
	}
	return copies
}

func copyName(source string, revision types.UID, pin api.Pin) string {
	suffix := "-" + fingerprint(revision, pin)[:10]
	stem := source[:min(len(source), validation.DNS1123SubdomainMaxLength-len(suffix))]
	return strings.TrimRight(stem, ".") + suffix
}

// fingerprint tells the pins of an owner apart, and fits a label.
func fingerprint(owner types.UID, pin api.Pin) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %s %s %s", owner, pin.Ref, pin.Keys, pin.Digest)))
}
