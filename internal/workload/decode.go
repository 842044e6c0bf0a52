package workload

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/bulk"
)

// Decode makes an Object of the JSON value that read unmarshals.
func (k *Kind) Decode(read func(into any) error) (*Object, error) {
	o := &Object{Kind: k}
	if k.BuiltIn() {
		return o, read(o)
	}

	var raw json.RawMessage
	if err := read(&raw); err != nil {
		return nil, err
	}
	_, o.unread = bulk.Weigh(raw)
	if o.unread == nil {
		o.unread = json.Unmarshal(raw, o)
	}
	if _, odd := errors.AsType[*json.UnmarshalTypeError](o.unread); odd {
		// A custom kind may use a familiar name for a field of another type.
		o.unread = nil
	}
	if o.unread != nil {
		// Of a custom kind, the API server may have checked no more than the metadata.
		var known metav1.PartialObjectMetadata
		err := json.Unmarshal(raw, &known)
		return &Object{Kind: k, Metadata: known.ObjectMeta, unread: o.unread}, err
	}
	for _, field := range k.TemplatePath {
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(raw, &fields) // What is no object has no fields.
		raw = fields[field]
	}
	o.Spec.Template = (Template{})
	if json.Unmarshal(raw, &o.Spec.Template) != nil {
		// The view complains about there being none.
		o.Spec.Template = Template{}
	}
	return o, nil
}

// Unmarshal makes an Object of JSON text.
func (k *Kind) Unmarshal(text []byte) (*Object, error) {
	return k.Decode(func(into any) error { return json.Unmarshal(text, into) })
}

// A generation is a number to most controllers, and a string to Argo's.
type generation int64

func (g *generation) UnmarshalJSON(text []byte) error {
	n, _ := strconv.ParseInt(strings.Trim(string(text), `"`), 10, 64)
	*g = generation(n)
	return nil
}

// A timestamp is zero if it cannot be read, since a custom kind's status may hold anything.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSON(text []byte) error {
	t.Time, _ = time.Parse(`"`+time.RFC3339+`"`, string(text))
	t.Time = t.UTC()
	return nil
}
