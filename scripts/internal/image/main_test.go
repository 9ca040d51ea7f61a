package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var arches = []string{"amd64", "arm64"}

// release packs executables that hold only the name of their architecture.
func release(t *testing.T) (out string) {
	in, out := t.TempDir(), t.TempDir()
	var executables []string
	for _, arch := range arches {
		check(t, os.WriteFile(filepath.Join(in, arch), []byte(arch), 0o600))
		executables = append(executables, arch+"="+filepath.Join(in, arch))
	}
	check(t, write(out, "v1.2.0+build", "../../../LICENSE", executables))
	return out
}

// unpack extracts an archive into a new folder, and returns its headers by absolute path.
func unpack(t *testing.T, archive io.ReadCloser) (dir string, headers map[string]*tar.Header) {
	defer archive.Close()
	dir, headers = t.TempDir(), map[string]*tar.Header{}
	for in := tar.NewReader(archive); ; {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			return dir, headers
		}
		check(t, err)
		headers[filepath.Join("/", header.Name)] = header
		path, mode := filepath.Join(dir, header.Name), header.FileInfo().Mode()
		if mode.IsDir() {
			check(t, os.MkdirAll(path, mode.Perm()))
			continue
		}
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, must(io.ReadAll(in)), mode))
	}
}

func load(out, arch string) v1.Image {
	return must(tarball.ImageFromPath(filepath.Join(out, "topk_image_"+arch+".tar"), nil))
}

func TestTheArchivesAreValidAndHoldTheSameImages(t *testing.T) {
	out := release(t)
	dir, _ := unpack(t, must(os.Open(filepath.Join(out, "topk_image_oci.tar"))))
	top := must(layout.ImageIndexFromPath(dir))
	check(t, validate.Index(top))
	named := must(top.IndexManifest()).Manifests
	if len(named) != 1 {
		t.Fatalf("the layout has %d images; want one with every platform", len(named))
	}
	index := must(top.ImageIndex(named[0].Digest))
	for i, arch := range arches {
		descriptor, image := must(index.IndexManifest()).Manifests[i], load(out, arch)
		check(t, validate.Image(image))
		if descriptor.Platform.String() != "linux/"+arch || must(must(index.Image(descriptor.Digest)).ConfigName()) != must(image.ConfigName()) {
			t.Errorf("the layout has %+v in place of the image for %s", descriptor, arch)
		}
		root, _ := unpack(t, mutate.Extract(image))
		if program := must(os.ReadFile(filepath.Join(root, must(image.ConfigFile()).Config.Entrypoint[0]))); string(program) != arch {
			t.Errorf("the image for %s runs the executable for %s", arch, program)
		}
	}
	manifest := must(tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(filepath.Join(out, "topk_image_arm64.tar")) }))
	if tags := manifest[0].RepoTags; !slices.Equal(tags, []string{"topk:v1.2.0_build"}) {
		t.Errorf("docker load would tag it %v", tags)
	}
}

func TestTheArchivesAreReproducible(t *testing.T) {
	first, second := release(t), release(t)
	for _, name := range []string{"topk_image_amd64.tar", "topk_image_arm64.tar", "topk_image_oci.tar"} {
		if !bytes.Equal(must(os.ReadFile(filepath.Join(first, name))), must(os.ReadFile(filepath.Join(second, name)))) {
			t.Errorf("%s differs between two builds", name)
		}
	}
	// Two builds within a second would agree even if they were dated.
	image := load(first, "amd64")
	_, headers := unpack(t, mutate.Extract(image))
	if created, modified := must(image.ConfigFile()).Created, headers["/etc/passwd"].ModTime; created.Unix() != 0 || modified.Unix() != 0 {
		t.Errorf("the image is dated %s, and its files %s", created, modified)
	}
}

func TestTheUserCanWriteOnlyItsOwnFolders(t *testing.T) {
	image := load(release(t), "amd64")
	config := must(image.ConfigFile()).Config
	if _, ok := config.Volumes["/var/lib/topk"]; !ok || config.User != "65532:65532" || strings.Join(config.Cmd, " ") != "serve --data /var/lib/topk --addr :8080" {
		t.Errorf("the configuration is %+v", config)
	}
	_, headers := unpack(t, mutate.Extract(image))
	var writable []string
	for path, header := range headers {
		if header.Uid == 65532 || header.Mode&0o002 != 0 {
			writable = append(writable, path)
		} else if header.Mode&0o004 == 0 {
			t.Errorf("the user cannot read %s", path)
		}
		if parent := filepath.Dir(path); parent != "/" && headers[parent] == nil {
			t.Errorf("the mode of %s is left to the engine", parent)
		}
	}
	slices.Sort(writable)
	if want := []string{"/home/topk", "/home/topk/.cache", "/tmp", "/var/lib/topk"}; !slices.Equal(writable, want) {
		t.Errorf("the user can write %v; want %v", writable, want)
	}
}

func TestTheRootsAreWhereGoLooksForThem(t *testing.T) {
	root, _ := unpack(t, mutate.Extract(load(release(t), "amd64")))
	var names []string
	for block, rest := pem.Decode(must(os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt")))); block != nil; block, rest = pem.Decode(rest) {
		names = append(names, must(x509.ParseCertificate(block.Bytes)).Subject.CommonName)
	}
	for _, want := range []string{"ISRG Root X1", "Amazon Root CA 1"} {
		if !slices.Contains(names, want) {
			t.Errorf("%s is not among the %d roots", want, len(names))
		}
	}
}
