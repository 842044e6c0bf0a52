package api

import (
	"strconv"
	"testing"
)

func nodeNames(count int) (names []string) {
	for i := range count {
		names = append(names, "node-"+strconv.Itoa(i))
	}
	return names
}

func TestNodesOf(t *testing.T) {
	tests := map[string]struct {
		names []string
		want  Nodes
	}{
		"none":                    {nil, ""},
		"sorted, and each once":   {[]string{"b", "a", "b"}, "a,b"},
		"too many to name":        {nodeNames(21), AnyNode},
		"many times the same few": {append(append(nodeNames(2), nodeNames(2)...), nodeNames(2)...), "node-0,node-1"},
	}
	for name, test := range tests {
		if got := NodesOf(test.names); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
	if most := NodesOf(append(nodeNames(20), nodeNames(20)...)); most == AnyNode {
		t.Error("twenty nodes are not named")
	}
}

func TestNodesHas(t *testing.T) {
	tests := []struct {
		nodes Nodes
		name  string
		want  bool
	}{
		{"node-1,node-20", "node-20", true},
		{"node-1,node-20", "node-2", false},
		{AnyNode, "node-2", true},
		{"", "node-2", false},
		// A pod that has not been scheduled is on no node.
		{"", "", false},
		{AnyNode, "", false},
	}
	for _, test := range tests {
		if got := test.nodes.Has(test.name); got != test.want {
			t.Errorf("%q has %q: %t, want %t", test.nodes, test.name, got, test.want)
		}
	}
}

func TestNodesAmong(t *testing.T) {
	tests := map[string]struct {
		nodes Nodes
		names []string
		want  Nodes
	}{
		"never grows":          {"a,b", []string{"c", "b"}, "b"},
		"none left":            {"a,b", nil, ""},
		"any, once listed":     {AnyNode, []string{"c", "b"}, "b,c"},
		"any, and still many":  {AnyNode, nodeNames(21), AnyNode},
		"any, with none found": {AnyNode, nil, ""},
	}
	for name, test := range tests {
		if got := test.nodes.Among(test.names); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
