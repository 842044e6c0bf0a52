package cluster

import "encoding/json"

// A MetadataPatch is a merge patch of an object's labels and annotations.
type MetadataPatch struct {
	Labels      Edits `json:"labels,omitempty"`
	Annotations Edits `json:"annotations,omitempty"`
}

// Edits give keys their values. Nil removes a key.
type Edits map[string]*string

// JSON is the body of the request.
func (p MetadataPatch) JSON() []byte {
	body, _ := json.Marshal(map[string]MetadataPatch{"metadata": p}) // Strings always encode.
	return body
}
