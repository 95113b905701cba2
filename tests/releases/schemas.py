"""Facts about JSON: from a value that was really given, and from a schema."""


def value_facts(value, subject):
    yield f"{subject}: exists"
    if value is not None:
        yield f"{subject}: is {type(value).__name__}"
    if isinstance(value, dict):
        for key, each in value.items():
            yield from value_facts(each, f"{subject}.{key}")
    elif isinstance(value, list):
        for each in value:
            yield from value_facts(each, f"{subject}[]")


def schema_facts(schema, document, subject, *, is_input):
    """Models' names are left out, since no caller sees them."""
    while "$ref" in schema:
        around = {key: value for key, value in schema.items() if key != "$ref"}
        target = document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        schema = target | around
    properties = schema.get("properties", {})
    # Of several forms of one section, each has its own required keys.
    for name in ("kind", "connector"):
        if "const" in properties.get(name, {}):
            subject += f"({properties[name]['const']})"
    yield f"{subject}: exists"
    yield from (f"{subject}: may be {value}" for value in schema.get("enum", ()))
    if is_input:
        yield from (f"{subject}: requires {name}" for name in schema.get("required", ()))
        if schema.get("default") is not None:
            yield f"{subject}: is {schema['default']} by default"
    parts = [(f".{name}", part) for name, part in properties.items()]
    parts += [("", part) for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, ())]
    parts += [(".*", part) for part in schema.get("patternProperties", {}).values()]
    for step, key in (("[]", "items"), (".*", "additionalProperties"), (" key", "propertyNames")):
        if isinstance(schema.get(key), dict):
            parts.append((step, schema[key]))
    for step, part in parts:
        yield from schema_facts(part, document, subject + step, is_input=is_input)


def route_facts(document):
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            subject = f"route {method.upper()} {path}"
            yield f"{subject}: exists"
            for one in route.get("parameters", ()):
                name = f"{one['in']} {one['name']}"
                yield from schema_facts(one["schema"], document, f"{subject} {name}", is_input=True)
                if one.get("required"):
                    yield f"{subject}: requires {name}"
            if route.get("requestBody", {}).get("required"):
                yield f"{subject}: requires a body"
            for name, body in {"body": route.get("requestBody", {}), **route["responses"]}.items():
                if schema := body.get("content", {}).get("application/json", {}).get("schema"):
                    yield from schema_facts(schema, document, f"{subject} {name}", is_input=name == "body")
