package query

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// manifests are the values of -f, -R and -k.
// kubectl's own reader would link kustomize into the program that is also the server, and so raise its memory.
type manifests struct {
	paths     []string
	recursive bool
	kustomize string
}

// A manifest is what selecting needs of one object.
type manifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name      string            `json:"name"`
		Namespace string            `json:"namespace"`
		Labels    map[string]string `json:"labels"`
	} `json:"metadata"`
	// Items are those of a List. Other kinds may have anything under that name.
	Items json.RawMessage `json:"items"`
}

func (m manifests) given() bool { return len(m.paths) > 0 || m.kustomize != "" }

func (m manifests) read(ctx context.Context, stdin io.Reader) ([]manifest, error) {
	if m.kustomize != "" {
		return readKustomization(ctx, m.kustomize)
	}
	var all []manifest
	for _, path := range m.paths {
		found, err := m.readPath(ctx, path, stdin)
		if err != nil {
			return nil, fmt.Errorf("-f %s: %w", path, err)
		}
		all = append(all, found...)
	}
	return all, nil
}

func (m manifests) readPath(ctx context.Context, path string, stdin io.Reader) ([]manifest, error) {
	switch {
	case path == "-":
		return decodeAll(stdin)
	case strings.HasPrefix(path, "http://"), strings.HasPrefix(path, "https://"):
		return readURL(ctx, path)
	}
	files, err := m.filesIn(path)
	if err != nil {
		return nil, err
	}
	var all []manifest
	for _, file := range files {
		text, err := os.ReadFile(file) //nolint:gosec // The user has named it.
		if err != nil {
			return nil, err
		}
		found, err := decodeAll(bytes.NewReader(text))
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", filepath.Base(file), err)
		}
		all = append(all, found...)
	}
	return all, nil
}

// filesIn takes a file whatever its name, and from a directory those that are named like manifests.
func (m manifests) filesIn(path string) (files []string, _ error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		// The shell has left a quoted pattern as it is.
		if files, _ = filepath.Glob(path); len(files) > 0 {
			return files, nil
		}
	}
	if err != nil || !info.IsDir() {
		return []string{path}, err
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && !m.recursive:
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	return files, err
}

func readURL(ctx context.Context, url string) ([]manifest, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: requestTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	return decodeAll(response.Body)
}

func readKustomization(ctx context.Context, directory string) ([]manifest, error) {
	var complaints bytes.Buffer
	build := exec.CommandContext(ctx, "kubectl", "kustomize", "--", directory) //nolint:gosec // The user has named it.
	build.Stderr = &complaints
	text, err := build.Output()
	if err != nil {
		return nil, fmt.Errorf("-k %s: kubectl kustomize: %w: %s", directory, err, complaints.String())
	}
	return decodeAll(bytes.NewReader(text))
}

// decodeAll reads a stream of YAML or JSON documents, and takes a List for its items.
func decodeAll(stream io.Reader) ([]manifest, error) {
	const lookahead = 4096
	// As kubectl does, it takes a byte order mark to say how the text is encoded.
	stream = transform.NewReader(stream, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	var all []manifest
	for decoder := yaml.NewYAMLOrJSONDecoder(stream, lookahead); ; {
		var next manifest
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		items := []manifest{next}
		if strings.HasSuffix(next.Kind, "List") && len(next.Items) > 0 {
			items = nil
			if err := json.Unmarshal(next.Items, &items); err != nil {
				return nil, err
			}
		}
		all = append(all, items...)
	}
}
