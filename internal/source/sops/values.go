package sops

import (
	"cmp"
	"crypto/cipher"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"math"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/ciphertext"
)

// onlyEncryptedSeed is hashed first under mac_only_encrypted, so that the option cannot be switched on afterwards.
const onlyEncryptedSeed = "8a3fd2ad54ce66527b1034f3d147be0b0b975b3bf44f72c6fdadec8176f27d69"

// longestPath bounds the work for one value, whose keys are authenticated with it.
const longestPath = 16 << 10

// decrypt decrypts each run of documents that SOPS encrypted together. They all carry the same metadata.
// Only a stream may hold plain documents between them, since it may be several files in a row.
func (f *file) decrypt(keys Keys, isStream bool) error {
	for rest := f.documents; len(rest) > 0; {
		first, count := rest[0], 1
		if first.root == nil {
			if !isStream && !first.isBlank() {
				return errorAt(first.offset+1, "the file is encrypted with SOPS, and this document was added afterwards; use 'sops edit'")
			}
			rest = rest[1:]
			continue
		}
		for count < len(rest) && textOf(rest[count].metadata, "mac") == textOf(first.metadata, "mac") {
			count++
		}
		if err := decryptTogether(rest[:count], metadata{first.metadata}, keys); err != nil {
			return err
		}
		rest = rest[count:]
	}
	return nil
}

func decryptTogether(documents []*document, m metadata, keys Keys) error {
	key, keyErr := m.dataKey(keys)
	rule, err := m.rule()
	if err := cmp.Or(keyErr, err); err != nil {
		return err
	}
	w := walk{key: key, rule: rule, sum: sha512.New(), onlyEncrypted: strings.EqualFold(m.text("mac_only_encrypted"), "true")}
	if w.onlyEncrypted {
		seed, _ := hex.DecodeString(onlyEncryptedSeed)
		_, _ = w.sum.Write(seed)
	}
	for _, d := range documents {
		w.document, d.encrypted = d, map[*yaml.Node]bool{}
		if err := w.visit(d.root, "", 0, false); err != nil {
			return err
		}
	}
	mac, _ := ciphertext.Parse(m.text("mac"))
	modified, timeErr := time.Parse(time.RFC3339, m.text("lastmodified"))
	stated, err := open(key, mac, modified.Format(time.RFC3339))
	if cmp.Or(timeErr, err) != nil || subtle.ConstantTimeCompare([]byte(stated), fmt.Appendf(nil, "%X", w.sum.Sum(nil))) != 1 {
		return errors.New("it was changed after SOPS encrypted it, so its MAC does not match; restore it, and change it with 'sops edit'")
	}
	return nil
}

func open(key cipher.Block, value ciphertext.Value, context string) (string, error) {
	data, dataErr := base64.StdEncoding.DecodeString(value.Data)
	nonce, nonceErr := base64.StdEncoding.DecodeString(value.IV)
	tag, tagErr := base64.StdEncoding.DecodeString(value.Tag)
	gcm, err := cipher.NewGCMWithNonceSize(key, len(nonce))
	if err := cmp.Or(dataErr, nonceErr, tagErr, err); err != nil {
		return "", err
	}
	plain, err := gcm.Open(nil, nonce, append(data, tag...), []byte(context))
	return string(plain), err
}

// walk decrypts values in the order of the file, and sums them up for the MAC.
type walk struct {
	key           cipher.Block
	rule          rule
	sum           hash.Hash
	onlyEncrypted bool
	document      *document
}

func (w *walk) errorAt(node *yaml.Node, message string) error {
	return errorAt(w.document.offset+node.Line, "the file is encrypted with SOPS, and %s", message)
}

// visit takes the keys that lead to a node, each followed by a colon, and whether the rule matches one of them.
func (w *walk) visit(node *yaml.Node, path string, depth int, isMatched bool) error {
	switch {
	case depth > mostDepth || len(path) > longestPath:
		return w.errorAt(node, "this value is nested too deeply")
	case node.Kind == yaml.AliasNode:
		return w.errorAt(node, "this alias was added afterwards; use 'sops edit'")
	case node.Kind == yaml.ScalarNode:
		return w.visitScalar(node, path, isMatched)
	}
	kept := node.Content[:0]
	for i := 0; i < len(node.Content); i++ {
		child, childPath, childMatched := node.Content[i], path, isMatched
		if node.Kind == yaml.MappingNode {
			if child.Kind != yaml.ScalarNode {
				return w.errorAt(child, "this key is not text")
			}
			childPath, childMatched = path+child.Value+":", isMatched || w.rule.matches != nil && w.rule.matches(child.Value)
			kept = append(kept, child)
			i++
			child = node.Content[i]
		} else if value, _ := ciphertext.Parse(child.Value); value.Type == "comment" {
			continue // SOPS stores a comment in a list as an item. The MAC leaves comments out.
		}
		if err := w.visit(child, childPath, depth+1, childMatched); err != nil {
			return err
		}
		kept = append(kept, child)
	}
	node.Content = kept
	return nil
}

func (w *walk) visitScalar(node *yaml.Node, path string, isMatched bool) error {
	var value any
	sealed, isEncrypted := ciphertext.Parse(node.Value)
	if isEncrypted {
		plain, err := open(w.key, sealed, path)
		if err == nil {
			value, err = typed(plain, sealed.Type)
		}
		if err != nil {
			return w.errorAt(node, "this value cannot be decrypted; it is damaged, or was moved from another key or file")
		}
		w.document.encrypted[node] = true
	} else if node.Decode(&value) != nil {
		return w.errorAt(node, "this value cannot be read")
	}
	if !isEncrypted && value != nil && value != "" && w.rule.matches != nil && isMatched == w.rule.selects {
		return w.errorAt(node, "this value was added or changed afterwards; use 'sops edit'")
	}
	summed := store(node, value)
	if isEncrypted || !w.onlyEncrypted {
		_, _ = w.sum.Write([]byte(summed))
	}
	return nil
}

func typed(plain, name string) (any, error) {
	switch name {
	case "str", "bytes":
		return plain, nil
	case "int":
		return strconv.Atoi(plain)
	case "float":
		return strconv.ParseFloat(plain, 64)
	case "bool":
		return strconv.ParseBool(plain)
	case "time":
		return time.Parse(time.RFC3339Nano, plain)
	}
	return nil, errors.New("unknown type")
}

// store writes a value into its node in one plain form, and returns the form that goes into the MAC.
// Only a string keeps a tag.
func store(node *yaml.Node, value any) (summed string) {
	*node = yaml.Node{Kind: yaml.ScalarNode, Line: node.Line, Value: fmt.Sprint(value)}
	switch value := value.(type) {
	case nil:
		node.Value = "null"
		return ""
	case string:
		node.Tag = tagString
	case bool:
		return strings.ToUpper(node.Value[:1]) + node.Value[1:]
	case time.Time:
		node.Tag, node.Value = tagString, value.Format(time.RFC3339Nano)
	case float64:
		summed = strconv.FormatFloat(value, 'f', -1, 64)
		node.Value = summed
		if math.IsNaN(value) || math.IsInf(value, 0) {
			node.Value = map[string]string{"NaN": ".nan", "+Inf": ".inf", "-Inf": "-.inf"}[summed]
		}
		return summed
	}
	return node.Value
}
