// Every shape of the model is in one buffer. A texture holds, for each body, the three rows of its pose and its tint.
uniform sampler2D u_bodies;
uniform float u_body_count;
uniform mat4 u_view;
uniform mat4 u_projection;
uniform float u_pull;

attribute vec3 a_position;
attribute vec3 a_normal;
attribute vec3 a_colour;
attribute float a_body;

varying vec3 v_position;
varying vec3 v_normal;
varying vec3 v_colour;

void main() {
    float row = (a_body + 0.5) / u_body_count;
    vec4 x = texture2D(u_bodies, vec2(0.125, row));
    vec4 y = texture2D(u_bodies, vec2(0.375, row));
    vec4 z = texture2D(u_bodies, vec2(0.625, row));
    vec4 tint = texture2D(u_bodies, vec2(0.875, row));
    vec4 local = vec4(a_position, 1.0);
    v_position = (u_view * vec4(dot(x, local), dot(y, local), dot(z, local), 1.0)).xyz;
    v_normal = (u_view * vec4(dot(x.xyz, a_normal), dot(y.xyz, a_normal), dot(z.xyz, a_normal), 0.0)).xyz;
    // A maker's bright paint is muted, so that strong colour always means a disagreement.
    float brightest = max(a_colour.r, max(a_colour.g, a_colour.b));
    float chroma = brightest - min(a_colour.r, min(a_colour.g, a_colour.b));
    vec3 muted = mix(vec3(dot(a_colour, vec3(0.333))), a_colour, min(1.0, 0.2 / (chroma + 0.001)));
    // Black paint is lifted, or it would be lost against the dark background.
    muted += max(0.0, 0.3 - 0.9 * brightest);
    v_colour = mix(muted, tint.rgb, tint.a);
    // Pulled along the line of sight, the ghost keeps its place on screen and wins every tie in depth.
    gl_Position = u_projection * vec4(v_position * (1.0 - u_pull), 1.0);
}
