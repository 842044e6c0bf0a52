package workload

import (
	"encoding/json"
	"hash/fnv"
	"maps"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/bulk"
)

// An Object is the part of a workload's JSON that restamp looks at. It is never
// written back, so fields that it does not know are safe.
type Object struct {
	Kind     *Kind             `json:"-"`
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Template Template `json:"template"`
		// Selector stays raw, since it is seldom needed and a custom kind may have any.
		Selector json.RawMessage `json:"selector"`
		strategy
		argoSpec
		jobSpec
	} `json:"spec"`
	Status status `json:"status"`
	// unread is why only the metadata was decoded.
	unread error
	record func() (*api.Record, error)
}

// Meta returns the object's metadata.
func (o *Object) Meta() *metav1.ObjectMeta { return &o.Metadata }

// A Template is a pod template.
type Template struct {
	// Metadata is nil if the template has none.
	Metadata *metav1.ObjectMeta `json:"metadata"`
	// Spec stays raw, so that a comparison sees fields newer than the Go types.
	Spec json.RawMessage `json:"spec"`
}

// Meta returns the template's metadata, which may be empty.
func (t *Template) Meta() metav1.ObjectMeta {
	if t.Metadata == nil {
		return metav1.ObjectMeta{}
	}
	return *t.Metadata
}

func (o *Object) pod() (*corev1.PodSpec, error) {
	pod := new(corev1.PodSpec)
	raw := o.Spec.Template.Spec
	if len(raw) == 0 {
		return pod, o.unread
	}
	if _, err := bulk.Weigh(raw); err != nil {
		return nil, err
	}
	return pod, json.Unmarshal(raw, pod)
}

// PodTemplate decodes the template.
func (o *Object) PodTemplate() (*corev1.PodTemplateSpec, error) {
	pod, err := o.pod()
	if err != nil {
		return nil, err
	}
	return &corev1.PodTemplateSpec{ObjectMeta: o.Spec.Template.Meta(), Spec: *pod}, nil
}

// Selector is that of the workload's pods. It is empty, and so matches all, if there is none that can be read.
func (o *Object) Selector() string {
	var written metav1.LabelSelector
	if json.Unmarshal(o.Spec.Selector, &written) != nil {
		return ""
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil {
		return ""
	}
	return selector.String()
}

// LacksTemplate reports whether a custom resource has no pod template at its path.
// Some operators make the pod's spec themselves, and take only its metadata from the template.
func (o *Object) LacksTemplate() bool {
	metadataWillDo := o.Spec.Template.Metadata != nil && !o.Kind.IsArgoRollout()
	return len(o.Spec.Template.Spec) == 0 && !metadataWillDo && !o.Kind.BuiltIn()
}

// A Checksum stands in for text that is only ever compared.
type Checksum uint64

func checksum(parts ...[]byte) Checksum {
	sum := fnv.New64a()
	for _, part := range parts {
		_, _ = sum.Write(part) // A hash never fails to take a write.
	}
	return Checksum(sum.Sum64())
}

// TemplateSum tells pod templates apart by their meaning, restamp's stamp aside.
func (o *Object) TemplateSum() Checksum {
	meta := o.Spec.Template.Meta()
	meta.Annotations = maps.Clone(meta.Annotations)
	delete(meta.Annotations, api.HashAnnotation)
	delete(meta.Annotations, api.PinsAnnotation)
	text, _ := json.Marshal(&meta) // What was decoded from JSON encodes again.
	return checksum(text, o.canonicalPod())
}

// canonicalPod spells equal pod specs alike, as the API server does for its own kinds. The controller of
// a custom kind may write one back through its Go types, and so add "resources": {}, or turn 1000m into 1.
func (o *Object) canonicalPod() []byte {
	raw := o.Spec.Template.Spec
	if o.Kind.BuiltIn() {
		return raw
	}
	var pod corev1.PodSpec
	unknown, err := strictjson.UnmarshalStrict(raw, &pod, strictjson.DisallowUnknownFields)
	if err != nil || len(unknown) > 0 {
		return raw
	}
	text, _ := json.Marshal(&pod) // What was decoded from JSON encodes again.
	return text
}

// A Stamp is what restamp has written on a workload. Absent parts are empty.
type Stamp struct {
	Hash   api.Hash
	Pins   api.Pins
	Record string
}

// Stamp reads the object's stamp.
func (o *Object) Stamp() Stamp {
	return Stamp{
		Hash:   api.Hash(o.Spec.Template.Meta().Annotations[api.HashAnnotation]),
		Pins:   api.Pins(o.Spec.Template.Meta().Annotations[api.PinsAnnotation]),
		Record: o.Metadata.Annotations[api.RecordAnnotation],
	}
}

// RecordSum tells records apart.
func RecordSum(record string) Checksum { return checksum([]byte(record)) }

// RecordSum is that of the object's record.
func (o *Object) RecordSum() Checksum { return RecordSum(o.Stamp().Record) }

// RecordRoom is how many bytes the other annotations leave for the record.
// It does not count restamp's change-cause, which gives way to the record.
func (o *Object) RecordRoom() int {
	room := apivalidation.TotalAnnotationSizeLimitB - len(api.RecordAnnotation)
	for key, value := range o.Metadata.Annotations {
		ownCause := key == api.ChangeCauseAnnotation && strings.HasPrefix(value, api.CausePrefix)
		if key != api.RecordAnnotation && !ownCause {
			room -= len(key) + len(value)
		}
	}
	return room
}

// Record parses the record, once. It returns neither a record nor an error if there is none.
func (o *Object) Record() (*api.Record, error) {
	if o.record == nil {
		o.record = sync.OnceValues(func() (record *api.Record, err error) {
			if text := o.Stamp().Record; text != "" {
				record, err = api.ParseRecord(text)
			}
			return record, err
		})
	}
	return o.record()
}

// WithRecord returns a copy of the object that has another record.
func (o *Object) WithRecord(record string) *Object {
	changed := *o
	changed.record = nil
	changed.Metadata.Annotations = maps.Clone(o.Metadata.Annotations)
	metav1.SetMetaDataAnnotation(&changed.Metadata, api.RecordAnnotation, record)
	return &changed
}

// Has reports whether the workload itself has the annotation.
func (o *Object) Has(annotation string) bool { return metav1.HasAnnotation(o.Metadata, annotation) }
