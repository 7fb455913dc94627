// Every shape is in one buffer. Its row in a table has its pose in the optical frame, its paint and its pattern.
uniform sampler2D u_table;
uniform vec4 u_lens;  // the scale and the shift from the optical frame to the picture

layout(location = 0) in vec3 a_position;
layout(location = 1) in vec3 a_normal;
layout(location = 2) in vec3 a_place;  // in its texture
layout(location = 3) in float a_row;

out vec3 v_position;
out vec3 v_normal;
out vec3 v_place;
out vec2 v_pattern;
out vec3 v_lit;
flat out vec4 v_colour;
flat out vec3 v_finish;  // the pattern's contrast, the glow and the body

const float NEAR = 0.004;
const float FAR = 200.0;

vec4 entry(int column) {
    return texelFetch(u_table, ivec2(column, int(a_row)), 0);
}

void main() {
    mat3x4 pose = mat3x4(entry(0), entry(1), entry(2));
    vec4 local = vec4(a_position, 1.0);
    v_position = local * pose;
    v_normal = vec4(a_normal, 0.0) * pose;
    v_place = a_place;
    v_colour = entry(3);
    v_finish = entry(4).xyz;
    v_pattern = vec2(dot(entry(5), local), dot(entry(6), local));
    v_lit = v_colour.rgb * light_on(v_position, normalize(v_normal), v_finish.y);
    float z = v_position.z;
    gl_Position = vec4(v_position.xy * u_lens.xy + u_lens.zw * z, (z * (FAR + NEAR) - 2.0 * FAR * NEAR) / (FAR - NEAR), z);
}
