uniform mat4 u_view;
uniform mat4 u_projection;

attribute vec3 a_position;
attribute vec4 a_colour;

varying vec4 v_colour;

void main() {
    v_colour = a_colour;
    gl_Position = u_projection * u_view * vec4(a_position, 1.0);
}
