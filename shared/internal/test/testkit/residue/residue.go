// Package residue looks for traces of ids in stored bytes, with none of the product's own decoders.
package residue

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
)

// Traces are byte strings to look for. A sketch shares prefixes between ids, so no other id may start as one of these does.
type Traces []string

// OfActor are the forms that an actor takes: its own, the archive's, and its member of each item's exact set.
func OfActor(key []byte, actor string, items ...string) Traces {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(actor))
	stored := base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:8])
	traces := Traces{actor, stored}
	for _, item := range items {
		pair := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, xxhash.Sum64String(item)), xxhash.Sum64String(stored))
		traces = append(traces, string(binary.BigEndian.AppendUint64(nil, xxhash.Sum64(pair))))
	}
	return traces
}

var (
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
	inBase64  = regexp.MustCompile(`":"([A-Za-z0-9+/]{8,}=*)"`)
)

// In looks at the bytes themselves, inside each zstd frame and inside each JSON string of base64.
func (t Traces) In(data []byte) bool {
	if slices.ContainsFunc(t, func(trace string) bool { return bytes.Contains(data, []byte(trace)) }) {
		return true
	}
	for _, match := range inBase64.FindAllSubmatch(data, -1) {
		if decoded, err := base64.StdEncoding.DecodeString(string(match[1])); err == nil && t.In(decoded) {
			return true
		}
	}
	for at := bytes.Index(data, zstdMagic); at >= 0; at = bytes.Index(data, zstdMagic) {
		if t.In(inflate(data[at:])) {
			return true
		}
		data = data[at+1:]
	}
	return false
}

// inflate returns what it can, since other bytes follow the frame.
func inflate(data []byte) []byte {
	reader, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil
	}
	defer reader.Close()
	inflated, _ := io.ReadAll(reader)
	return inflated
}

// InFile also looks at each value of a Parquet file.
func (t Traces) InFile(data []byte) (bool, error) {
	if !bytes.HasPrefix(data, []byte("PAR1")) {
		return t.In(data), nil
	}
	reader := parquet.NewReader(bytes.NewReader(data))
	defer reader.Close()
	rows := make([]parquet.Row, 256)
	for {
		n, err := reader.ReadRows(rows)
		for _, value := range slices.Concat(rows[:n]...) {
			if value.Kind() == parquet.ByteArray && t.In(value.ByteArray()) {
				return true, nil
			}
		}
		if errors.Is(err, io.EOF) {
			return t.In(data), nil
		}
		if err != nil {
			return false, err
		}
	}
}

// InFolder names the files of a data folder that have a trace. In a table of the database it reads every version of every
// key, and names those instead.
func (t Traces) InFolder(dir string) (found []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		has := false
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
		case filepath.Ext(path) == ".sst":
			err = eachVersion(data, func(key, value []byte) {
				if t.In(key) || t.In(value) {
					found = append(found, string(key))
				}
			})
		case filepath.Ext(path) == ".parquet":
			has, err = t.InFile(data)
		default:
			has = t.In(data)
		}
		if has {
			found = append(found, path[len(dir):])
		}
		return err
	})
	return found, err
}

func eachVersion(data []byte, visit func(key, value []byte)) error {
	files := vfs.NewMem()
	file, err := files.Create("table", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if _, err := file.Write(data); err != nil {
		return err
	}
	if file, err = files.Open("table"); err != nil {
		return err
	}
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return err
	}
	options := new(pebble.Options)
	options.EnsureDefaults()
	reader, err := sstable.NewReader(context.Background(), readable, options.MakeReaderOptions())
	if err != nil {
		// Pebble is still writing it.
		visit(nil, data)
		return nil
	}
	defer reader.Close()
	it, err := reader.NewIter(sstable.NoTransforms, nil, nil, sstable.AssertNoBlobHandles)
	if err != nil {
		return err
	}
	for kv := it.First(); kv != nil; kv = it.Next() {
		value, _, err := kv.Value(nil)
		if err != nil {
			return errors.Join(err, it.Close())
		}
		visit(kv.K.UserKey, value)
	}
	return it.Close()
}
