uniform float u_ghost;

varying vec3 v_position;
varying vec3 v_normal;
varying vec3 v_colour;

void main() {
    // Meshes have no normals, and are shaded flat. The picture is drawn upside down, hence the order.
    vec3 flat_normal = cross(dFdy(v_position), dFdx(v_position));
    vec3 normal = normalize(dot(v_normal, v_normal) > 0.1 ? v_normal : flat_normal);
    float facing = abs(normal.z);
    float light = 0.3 + 0.55 * max(dot(normal, vec3(-0.33, 0.73, 0.6)), 0.0) + 0.25 * facing;
    float edge = (1.0 - facing) * (1.0 - facing);
    gl_FragColor = mix(vec4(v_colour * light, 1.0), vec4(v_colour, 0.16 + 0.45 * edge), u_ghost);
}
