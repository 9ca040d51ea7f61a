package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	// user is also the group. It is numeric, so that Kubernetes can verify runAsNonRoot.
	user      = 65532
	dataDir   = "/var/lib/topk"
	homeDir   = "/home/topk"
	binDir    = "/usr/local/bin"
	rootsFile = "/etc/ssl/certs/ca-certificates.crt"
)

// epoch stands for every time in the image, so that the same input gives the same bytes.
var epoch = time.Unix(0, 0).UTC()

// entry is a file, or a folder if its path ends in a slash.
type entry struct {
	path    string
	mode    int64
	owner   int
	content []byte
}

// filesystem has no zone files, because the command embeds them.
func filesystem(program, license []byte) []entry {
	return []entry{
		{path: "/etc/", mode: 0o755},
		{path: "/etc/group", mode: 0o644, content: fmt.Appendf(nil, "root:x:0:\ntopk:x:%d:\n", user)},
		{path: "/etc/passwd", mode: 0o644, content: fmt.Appendf(nil, "root:x:0:0::/:/sbin/nologin\ntopk:x:%[1]d:%[1]d::%[2]s:/sbin/nologin\n", user, homeDir)},
		{path: "/etc/ssl/", mode: 0o755},
		{path: "/etc/ssl/certs/", mode: 0o755},
		{path: rootsFile, mode: 0o644, content: roots()},
		{path: "/home/", mode: 0o755},
		{path: homeDir + "/", mode: 0o700, owner: user},
		{path: homeDir + "/.cache/", mode: 0o700, owner: user},
		{path: "/tmp/", mode: 0o1777},
		{path: "/usr/", mode: 0o755},
		{path: "/usr/local/", mode: 0o755},
		{path: binDir + "/", mode: 0o755},
		{path: binDir + "/topk", mode: 0o755, content: program},
		{path: "/var/", mode: 0o755},
		{path: "/var/lib/", mode: 0o755},
		{path: dataDir + "/", mode: 0o700, owner: user},
		{path: "/LICENSE", mode: 0o644, content: license},
	}
}

// roots are Mozilla's, without those that it trusts only under a constraint, which PEM cannot express.
func roots() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

func writeTar(w io.Writer, entries []entry) error {
	out := tar.NewWriter(w)
	for _, e := range entries {
		// The writer takes a name that ends in a slash for a folder.
		header := &tar.Header{Name: strings.TrimPrefix(e.path, "/"), Mode: e.mode, Uid: e.owner, Gid: e.owner, Size: int64(len(e.content)), ModTime: epoch}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		if _, err := out.Write(e.content); err != nil {
			return err
		}
	}
	return out.Close()
}

func newImage(arch, version string, files []entry) (v1.Image, error) {
	var packed bytes.Buffer
	if err := writeTar(&packed, files); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: arch, Created: v1.Time{Time: epoch}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:         fmt.Sprintf("%[1]d:%[1]d", user),
			Env:          []string{"PATH=" + binDir, "HOME=" + homeDir},
			WorkingDir:   homeDir,
			Entrypoint:   []string{binDir + "/topk"},
			Cmd:          []string{"serve", "--data", dataDir, "--addr", ":8080"},
			ExposedPorts: map[string]struct{}{"8080/tcp": {}},
			Volumes:      map[string]struct{}{dataDir: {}},
			Labels:       map[string]string{"org.opencontainers.image.title": "topk", "org.opencontainers.image.version": version},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: epoch}, CreatedBy: "make dist"}})
}
