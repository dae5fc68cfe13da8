package manifest

import (
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// kubectl gives scalars the types of YAML 1.1 and passes them through JSON. The syntax tree's own tags are those
// of YAML 1.2, so the types are worked out here. Errors never quote the text, which may be secret.

// scalarValue returns nil or a string, bool, int64, uint64 or float64.
func scalarValue(node *yaml.Node) (any, error) {
	if node.Style == 0 {
		return plainValue(node.Value), nil
	}
	if node.Style&yaml.TaggedStyle == 0 {
		return node.Value, nil
	}
	value, fits := plainValue(node.Value), false
	switch node.Tag {
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(node.Value)
		if err != nil {
			return nil, errors.New("is tagged !!binary but is not base64")
		}
		return string([]rune(string(data))), nil
	case "!!null":
		fits = value == nil
	case "!!bool":
		_, fits = value.(bool)
	case "!!int":
		switch value.(type) {
		case int64, uint64:
			fits = true
		}
	case "!!float":
		if whole, ok := value.(int64); ok {
			value = float64(whole)
		}
		_, fits = value.(float64)
	default:
		return node.Value, nil
	}
	if !fits {
		return nil, errors.New("does not fit its tag " + node.Tag)
	}
	return value, nil
}

func plainValue(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	}
	switch first := text[0]; {
	case first == '.':
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return number
		}
	case first == '+' || first == '-' || first >= '0' && first <= '9':
		if number := numberValue(strings.ReplaceAll(text, "_", "")); number != nil {
			return number
		}
	}
	return text
}

func numberValue(text string) any {
	if number, err := strconv.ParseInt(text, 0, 64); err == nil {
		return number
	}
	if number, err := strconv.ParseUint(text, 0, 64); err == nil {
		return number
	}
	if strings.Trim(text, "0123456789+-.eE") == "" {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return number
		}
	}
	if digits, ok := strings.CutPrefix(text, "0b"); ok { // with a sign after the prefix
		if number, err := strconv.ParseInt(digits, 2, 64); err == nil {
			return number
		}
	}
	return nil
}

// jsonValue returns what is left of a scalar after a trip through JSON, where 1e3 becomes the integer 1000.
func jsonValue(node *yaml.Node) (any, error) {
	value, err := scalarValue(node)
	switch number := value.(type) {
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, errors.New("is not a number that JSON can hold; write it in quotes")
		}
		if whole, err := strconv.ParseInt(strconv.FormatFloat(number, 'f', -1, 64), 10, 64); err == nil {
			return whole, nil
		}
	}
	return value, err
}

// keyText returns the JSON key for a YAML key: `on` becomes "true", and 0x10 becomes "16".
func keyText(node *yaml.Node) (string, error) {
	node = followAlias(node)
	if node.Kind != yaml.ScalarNode {
		return "", errors.New("has a map or a list as a key; is this a template that has not been rendered?")
	}
	value, err := scalarValue(node)
	switch key := value.(type) {
	case string:
		return key, nil
	case bool:
		return strconv.FormatBool(key), nil
	case int64:
		return strconv.FormatInt(key, 10), nil
	case float64:
		asYAML := strings.NewReplacer("+Inf", ".inf", "-Inf", "-.inf", "NaN", ".nan")
		return asYAML.Replace(strconv.FormatFloat(key, 'g', -1, 32)), nil
	}
	if err == nil {
		err = errors.New("has a key that is null or too large a number; write it in quotes")
	}
	return "", err
}

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
